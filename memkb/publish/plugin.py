"""The MkDocs plugin, which adds the lessons' pages to a site that has its own mkdocs.yml."""

import os

from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel

from memkb.errors import MemkbError
from memkb.publish import sitemap
from memkb.publish.content import Content
from memkb.publish.page import SCRIPT, STYLE
from memkb.store.workspace import Workspace

_log = get_plugin_logger(__name__)


class PluginOptions(base.Config):  # type: ignore[no-untyped-call]
    kb = config_options.Type(str, default=".")  # the base or its repository, from mkdocs.yml
    path = config_options.Type(str, default="lessons")  # where its pages go in the site
    proposed = config_options.Type(bool, default=False)


class MemkbPlugin(BasePlugin[PluginOptions]):  # type: ignore[no-untyped-call]
    def on_config(self, config: MkDocsConfig) -> None:
        folder = os.path.dirname(config.config_file_path)
        try:
            self._base = Workspace(folder, self.config.kb).first_base()
        except MemkbError as error:
            raise PluginError(str(error)) from None
        config.extra_css.append(self._in_site(STYLE))
        config.extra_javascript.append(self._in_site(SCRIPT))
        lessons = os.path.join(self._base.root, "lessons")
        if os.path.isdir(lessons):
            config.watch.append(lessons)

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        content = Content(self._base, self.config.proposed)
        for warning in content.warnings:
            _log.warning("%s was passed over: %s", warning["source"], warning["reason"])
        for notice in content.notices:
            _log.warning("%s", notice)
        for path, text in sitemap.sources(content, config.use_directory_urls).items():
            inclusion = self._inclusion(path, config)
            file = File.generated(config, self._in_site(path), content=text, inclusion=inclusion)
            files.append(file)
        return files

    def _in_site(self, path: str) -> str:
        return f"{self.config.path.strip('/')}/{path}".lstrip("/")

    def _inclusion(self, path: str, config: MkDocsConfig) -> InclusionLevel:
        """Only the overviews go in the menu, and in a site with a `nav` only those that it lists."""
        is_overview = "/" not in path
        if is_overview and (config.nav is None or self._in_site(path) in str(config.nav)):
            return InclusionLevel.INCLUDED
        return InclusionLevel.NOT_IN_NAV
