import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PACKAGES = ["primer_site", "toolsets", "agents", "chats", "sessions"]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_in(page):
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(page):
    inline = [child for token in tokens_of(page) for child in token.children or []]
    links = [token.attrs.get("href") or token.attrs.get("src") for token in inline]
    return [link for link in links if link and "://" not in link]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def test_every_link_in_the_docs_leads_somewhere():
    assert [(page.name, link) for page in PAGES for link in links_in(page) if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in links_in(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= linked


def source_files():
    return [path for package in PACKAGES for path in (ROOT / package).rglob("*.py") if "migrations" not in path.parts]


def test_the_architecture_lists_every_registry_and_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    source = "".join(path.read_text() for path in source_files())
    registries = set(re.findall(r"^(\w+): Registry\[", source, re.MULTILINE))

    assert registries and [name for name in registries if f"`{name}`" not in page] == []
    named = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", page)
    paths = [f"/{path}" for path in (*source_files(), *(ROOT / "tests").rglob("*"))]
    assert [name for name in named if not any(f"/{name}" in path for path in paths)] == []
