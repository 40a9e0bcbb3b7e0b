import pytest

from agents.search.report import LONGEST_REPORT, Place, Report


@pytest.mark.parametrize(
    ("trace", "innermost"),
    [
        (
            '  File "a/out.py", line 1, in f\r\n  File "C:\\a\\in.py", line 7, in g',
            Place("C:/a/in.py", 7, "g"),
        ),
        ("a/out.py:1: in f\n    g()\na/in.py:7: in g", Place("a/in.py", 7, "g")),
        ("a/out.py:1: \na/in.py:7: ValueError", Place("a/in.py", 7)),
        ("File ~/a/out.py:1, in f()\nFile ~/a/in.py:7, in Cart.g(self)", Place("~/a/in.py", 7, "g")),
        ("    at g (/a/in.js:7:3)\n    at f (/a/out.js:1:1)", Place("/a/in.js", 7)),
        ("main.g()\n\t/a/in.go:7 +0x1d\nmain.f()\n\t/a/out.go:1 +0x2", Place("/a/in.go", 7)),
        ("thread 'main' panicked at src/in.rs:7:5:", Place("src/in.rs", 7)),
        ("\tat a.b.In$1.g(In.java:7)\n\tat a.b.Out.f(Out.java:1)", Place("a/b/In.java", 7, "g")),
        ("\x1b[1ma/in.c:7:3:\x1b[0m error: no member", Place("a/in.c", 7)),
    ],
)
def test_the_innermost_frame_comes_first(trace, innermost):
    assert Report(f"It crashes\n{trace}").frames[0] == innermost


def test_the_title_outweighs_prose_and_prose_outweighs_code():
    words = Report("Cart\nWe also saw that the basket is odd.\n```\ntrolley\n```").words
    assert words["cart"] > words["basket"] > words["trolley"]


def test_identifiers_count_whole_and_in_parts_and_abbreviations_are_spelt_out():
    assert set(Report("HTTPResponses ctx").words) >= {"http", "respons", "httprespons", "context"}


def test_the_issue_form_is_not_part_of_the_report():
    words = Report("Cart\n<!-- Please search\nfirst -->\n### Environment\n- Sphinx version: 3.1\n").words
    assert set(words) == {"cart"}


def test_a_huge_log_keeps_its_start_and_its_end():
    words = Report("cart\n" + "x " * LONGEST_REPORT + "basket " + "x " * LONGEST_REPORT + "\ntrolley").words
    assert {"cart", "basket", "trolley"} & set(words) == {"cart", "trolley"}
