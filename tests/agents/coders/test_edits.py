import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.coders.edits import lines_of, replaced, rewritten
from config.problem import Problem

SOURCE = b"def total(items):\n\tsubtotal = sum(items)\n\treturn subtotal\n\nprint(total([]))\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\n", "b", "b\nx", b"a\r\nb\nx\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        (b"caf\xe9\na\n", "\na", "\nb", b"caf\xe9\nb\n"),
        (b"f(x)\n", "f(x)", r"\1\g<0>", b"\\1\\g<0>\n"),
    ],
)
def test_an_edit_changes_its_text_and_no_other_byte(before, old, new, after):
    assert replaced(before, old, new, everywhere=False)[0] == after


@given(st.lists(st.text("ab \t", max_size=4)), st.lists(st.text("ab \t", max_size=4)), st.text("xy\n"))
def test_a_crlf_file_is_edited_as_its_lf_twin_is(above, below, new):
    unix = "\n".join([*above, "old", "text", *below, ""]).encode()
    edited, places = replaced(unix.replace(b"\n", b"\r\n"), "old\ntext", new, everywhere=False)
    assert edited == unix.replace(b"old\ntext", new.encode()).replace(b"\n", b"\r\n")
    assert places == [len(above) + 1]


@pytest.mark.parametrize(
    ("old", "told"),
    [
        (
            "    subtotal = sum(items)\n    return subtotal",
            "only in spaces or tabs:\n```\n1\tdef total(items):\n2\t\tsub",
        ),
        ("\tsubtotal = sum(item)", "2\t\tsubtotal = sum(items)\n3\t"),
        ("def total(items):\n\treturn 0", "nearest text is:\n```\n1\tdef total"),
        ("3\t\treturn subtotal", "Leave out the line numbers"),
        ("import os", "read the file again"),
        ("total(", "occurs 2 times (lines 1, 5)"),
        ("new", "are the same"),
    ],
)
def test_an_edit_that_cannot_be_made_says_how_to_mend_it(old, told):
    with pytest.raises(Problem) as refusal:
        replaced(SOURCE, old, "new", everywhere=False)
    assert told in str(refusal.value)


def test_every_occurrence_is_replaced_on_request():
    assert replaced(b"a\nb\na\n", "a", "c", everywhere=True) == (b"c\nb\nc\n", [1, 3])


def test_a_rewritten_file_keeps_its_line_endings_and_bom():
    assert rewritten(b"\xef\xbb\xbfa\r\n", "b\nc\n") == b"\xef\xbb\xbfb\r\nc\r\n"
    assert rewritten(b"", "b\n") == b"b\n"


def test_only_a_line_feed_starts_a_line():
    assert lines_of("a\fb\u2028c\r\nd\n".encode()) == ["a\fb\u2028c", "d"]
