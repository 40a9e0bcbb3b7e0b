from hypothesis import given
from hypothesis import strategies as st

from agents.coders.prompts import fence, render
from agents.jobs.channel import Remark


@given(st.text("`\n a", max_size=60), st.integers(2, 80))
def test_no_text_can_close_its_fence(text, most):
    mark, _, rest = fence(text, most).partition("\n")
    assert len(mark) >= 3
    assert rest.index(mark) == len(rest) - len(mark)


def test_fenced_text_is_unchanged_so_that_edits_can_quote_it():
    assert fence("<a>\n```\n{{ b }}") == "````\n<a>\n```\n{{ b }}\n````"


def test_long_text_keeps_both_ends_and_says_what_is_missing():
    assert fence(f"ab{'-' * 2000}xyz", 5) == "```\nab\n[… 2,000 characters left out …]\nxyz\n```"


def test_a_name_cannot_start_a_section_or_a_fence():
    text = render("remarks", remarks=[Remark(person="```\n# Rules", text="Hello")])
    assert text.endswith("\n''' # Rules wrote:\n```\nHello\n```")
