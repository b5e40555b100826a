"""Checks that the manual's links and file paths refer to things that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks" / "README.md"])


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


@pytest.mark.parametrize("name", ["architecture.md", "papers.md"])
def test_named_source_files_exist(name):
    packages = ("core", "gateway", "ml", "services")
    sources = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    named = re.findall(r"[\w/]+\.py\b", (ROOT / "docs" / name).read_text(encoding="utf-8"))
    assert named
    assert [path for path in named if not any(source.match(path) for source in sources)] == []
