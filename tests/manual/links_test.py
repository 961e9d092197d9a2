"""Every link in the manual leads to a file of the project, and to a heading that it has."""

import re

import pytest
from pages import FENCED, PAGES, ROOT


def prose_of(path):
    return FENCED.sub("", path.read_text())


def anchors_of(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(ROOT / page))


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for file, anchor in links_of(page):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {file for file, _ in links_of("README.md")} == {"README.md"}
