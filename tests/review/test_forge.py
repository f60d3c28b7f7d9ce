"""What a remote's URL tells of its forge."""

import pytest

from memkb.review import forge
from memkb.store.base import Base

ON_GITHUB = "https://github.com/acme/shop/blob/main/a%20b.md"


def link_for(shop, url):
    shop.git("remote", "set-url", "origin", url)
    return forge.repository(Base(str(shop.path / "kb")), "origin").link("blob", "main", "a b.md")


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("git@github.com-work:acme/shop.git", ON_GITHUB),
        ("https://gitlab.com/acme/shop", "https://gitlab.com/acme/shop/-/blob/main/a%20b.md"),
        ("git@work:acme/shop.git", ""),
        ("../github.com/acme/shop.git", ""),
    ],
)
def test_a_link_follows_the_forge_and_there_is_none_for_a_folder_or_an_alias(shop, url, link):
    assert link_for(shop, url) == link


def test_a_pipeline_file_is_enough_for_a_link_in_gitlabs_form(shop):
    shop.write(".gitlab-ci.yml", "")
    assert "/acme/shop/-/blob/" in link_for(shop, "git@code.acme.test:acme/shop.git")
