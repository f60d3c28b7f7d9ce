"""The MkDocs plugin: it adds the generated pages to a site that has its own mkdocs.yml."""

import os

from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel

from memkb.errors import MemkbError
from memkb.publish import pages
from memkb.publish.content import Content
from memkb.store.workspace import Workspace


class PluginOptions(base.Config):  # type: ignore[no-untyped-call]
    kb = config_options.Type(str, default=".")  # the base or its repository, from mkdocs.yml
    path = config_options.Type(str, default="lessons")  # where its pages go in the site
    proposed = config_options.Type(bool, default=False)


class MemkbPlugin(BasePlugin[PluginOptions]):  # type: ignore[no-untyped-call]
    def _at(self, path: str) -> str:
        return f"{self.config.path.strip('/')}/{path}".lstrip("/")

    def on_config(self, config: MkDocsConfig) -> None:
        try:
            self._base = Workspace(
                os.path.dirname(config.config_file_path), self.config.kb
            ).first_base()
        except MemkbError as error:
            raise PluginError(str(error)) from None
        config.extra_css.append(self._at(pages.STYLE))
        config.extra_javascript.append(self._at(pages.SCRIPT))
        config.watch += [
            path for path in [os.path.join(self._base.root, "lessons")] if os.path.isdir(path)
        ]

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        content = Content(self._base, self.config.proposed)
        for warning in content.warnings:
            get_plugin_logger(__name__).warning(
                "%s was passed over: %s", warning["source"], warning["reason"]
            )
        for notice in content.notices:
            get_plugin_logger(__name__).warning("%s", notice)
        for path, text in pages.sources(content, config.use_directory_urls).items():
            listed = "/" not in path and (config.nav is None or self._at(path) in str(config.nav))
            inclusion = InclusionLevel.INCLUDED if listed else InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, self._at(path), content=text, inclusion=inclusion))
        return files
