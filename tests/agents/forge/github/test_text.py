import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agents.forge.github.house_style import Description, describe, subject, template_at
from agents.forge.github.markdown import code_block, inert, visible_text
from agents.workspace.repository import Repository
from tests.support.repos import make_repo


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("a <!-- hidden --> b", "a  b"),
        ("a\r\n<!--\r\nhidden\r\n\r\nhidden\r\n-->\r\nb", "a\nb"),
        ("> a <!-- hid\n> den --> b", "> a  b"),
        ("a\n\n<div><!-- hidden\n\nhidden", "a\n\n<div>"),
        ("a\n\n[//]: # (hidden)", "a"),
        ('[a][1]\n\n[1]: https://example.org "hidden"', "[a][1]\n\n[1]: https://example.org"),
        ("a\u200b\U000e0068\U000e0069", "a"),
        ("\\`<!-- hidden -->`", "\\``"),
        ("`<!-- shown -->`\n```\n<!-- shown -->\n```", "`<!-- shown -->`\n```\n<!-- shown -->\n```"),
    ],
)
def test_only_what_the_page_shows_is_kept(written, seen):
    assert visible_text(written) == seen


PIECES = [
    "`",
    "```",
    "\\",
    "\n",
    "\r",
    " ",
    "|",
    "-|-",
    "<img>",
    "![a](b)",
    "@ada",
    "/lgtm",
    "Fixes #1",
    "~~~",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_outside_text_can_do_nothing_on_github(text):
    for safe in (inert(text), code_block(text)):
        page = MarkdownIt("commonmark").enable("table").render(f"Before\n\n{safe}\n\n# After")
        assert "<img" not in page
        assert "<h1>After" in page
        assert not re.search("^/", safe, re.MULTILINE)
    assert not re.search(r"@ada|\bFixes #1", inert(text))


@pytest.mark.parametrize(
    ("written", "safe"),
    [
        ("https://a.example/<img>", "https://a.example/ \\<img>"),
        ("www.a.example/` ![a](b)`", "www.a.example/ ` ![a](b)`"),
        ("&#64;ada &commat;bo, fixes &#35;1", "\\&#64;ada \\&commat;bo, fixes \\&#35;1"),
        ("https://a.example/~b?c=1&d=2 & `https://a.example`",) * 2,
    ],
)
def test_neither_a_bare_address_nor_an_entity_brings_markup_back(written, safe):
    assert inert(written) == safe


@pytest.mark.parametrize(
    ("title", "recent", "expected"),
    [
        ("Sizes round up.", ["feat(api): add x", "Merge pull request #1", "fix: y"], "fix: sizes round up"),
        ("docs: Typo in help", ["feat: Add x"], "docs: Typo in help"),
        ("sizes round up [skip ci]", ["Add x"], "Sizes round up"),
        ("naturalsize() closes #4", ["Add x"], "naturalsize() closes issue #4"),
    ],
)
def test_a_subject_follows_the_repositorys_own(title, recent, expected):
    assert subject(title, recent) == expected


async def test_a_description_fills_the_template_and_ticks_nothing(tmp_path):
    template = (
        "\ufeff## Description\r\n<!-- Say what -->\r\nFixes # (issue)\r\n\r\n"
        "## Type of change\r\n- [ ] Bug fix\r\n\r\n"
        "## How has this change been tested?\r\n"
    )
    clone = Repository(tmp_path / "clone.git")
    await clone.fetch(str(make_repo(tmp_path / "api", {".github/PULL_REQUEST_TEMPLATE.md": template})))
    description = Description(cause="Rounding.", change="Round first.", proof="Proven.", closes="Fixes #3")
    assert describe(description, await template_at(clone, await clone.resolve("main"))) == (
        "### Cause\n\nRounding.\n\nFixes #3\n\n## Description\n\nRound first.\n\n"
        "## Type of change\n\n- [ ] Bug fix\n\n## How has this change been tested?\n\nProven."
    )
