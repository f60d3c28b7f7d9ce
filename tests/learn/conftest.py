"""Nearly every test here needs `shop`, so it is made once and copied."""

import shutil

import pytest
from support.folder import Folder, repository


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory):
    """Where the first test to need it leaves a copy. Only a test has the temporary home to make one."""
    return tmp_path_factory.mktemp("template") / "shop"


@pytest.fixture
def shop(tmp_path, shop_template):
    """A code repository with an empty project base."""
    path = tmp_path / "my shop"
    if shop_template.exists():
        return Folder(shutil.copytree(shop_template, path))
    folder = repository(path)
    folder.memkb("init")
    shutil.copytree(path, shop_template, ignore=shutil.ignore_patterns("*.sample"))
    return folder
