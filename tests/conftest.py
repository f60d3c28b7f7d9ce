"""Every test has a home folder of its own, and works in real repositories."""

import os
import shutil

import pytest
from hypothesis import settings
from support import transcripts as t
from support.browser import page  # noqa: F401 (a fixture)
from support.folder import BIN, Folder, repository

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.register_profile("long", max_examples=5000, deadline=None, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# These need terminals or resource limits, whose modules Windows lacks.
_ONLY_ON_POSIX = [
    "known_errors/test_real_errors.py",
    "store/test_faults.py",
    "store/test_limits.py",
]
collect_ignore = _ONLY_ON_POSIX if os.name == "nt" else []

_KEPT = (
    "PATH",
    "LANG",
    "SYSTEMROOT",
    "TMPDIR",
    "PYTEST_",
    "HF_HUB_",
    "SSL_",
    "REQUESTS_",
    "PIP_",
    "TEST_",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if not name.startswith(_KEPT)]:
        monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # The repositories have remotes on real hosts, which no test must reach.
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("MEMKB_PLATFORM", "linux")
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def real_hooks(monkeypatch):
    """Have `Folder.hook` start `memkb-hook`, with its deadline and its handling of errors."""
    monkeypatch.setattr(Folder, "has_real_hooks", True)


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


@pytest.fixture
def taught(shop):
    """The same, with one approved lesson: kubectl get has no --all."""
    shop.id = shop.learn(*t.PODS, approve=True)["lessons"][0]["id"]
    return shop


@pytest.fixture
def database(monkeypatch):
    """An empty database on the server that `make test-postgres` has started."""
    import psycopg

    name, server = f"test_{os.urandom(6).hex()}", os.environ["TEST_POSTGRES"]
    with psycopg.connect(f"{server} dbname=postgres", autocommit=True) as admin:
        admin.execute(f"create database {name}")
    monkeypatch.setenv("MEMKB_DATABASE_URL", f"{server} dbname={name}")
    with psycopg.connect(f"{server} dbname={name}", autocommit=True) as db:
        yield db
