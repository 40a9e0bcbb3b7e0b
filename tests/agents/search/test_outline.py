import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.search.grammars import GRAMMARS
from agents.search.outline import outline

SOURCES = {
    "a.py": (
        "LIMIT = 1\nclass Cart:\n    def add(self):\n        def inner(): pass\n",
        "LIMIT Cart Cart.add",
    ),
    "a.js": (
        "const fs = require('fs')\nexport const total = () => 1\nclass Cart { add() {} }\n",
        "total Cart Cart.add",
    ),
    "a.ts": ("interface Item {}\nabstract class Cart { add = () => 1 }\n", "Item Cart Cart.add"),
    "a.tsx": ("export function Cart() { return <b/> }\n", "Cart"),
    "a.go": (
        "package a\nconst Limit = 1\ntype Cart struct{}\nfunc (c *Cart[T]) Add() {}\n",
        "Limit Cart Cart.Add",
    ),
    "a.rs": ("struct Cart;\nimpl<T> Sum for Cart<T> { fn add(&self) {} }\n", "Cart Cart Cart.add"),
    "A.java": ("class Cart { static int LIMIT = 1; void add() {} }\n", "Cart Cart.LIMIT Cart.add"),
    "a.c": ("#define LIMIT 1\nstruct cart { int n; };\nchar *add(void) { return 0; }\n", "LIMIT cart add"),
    "a.cpp": (
        "class Cart { int size() { return 0; } };\nint &shop::Cart::add() {}\n",
        "Cart Cart.size Cart.add",
    ),
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_are_named_with_their_owners(path):
    text, names = SOURCES[path]
    assert [passage.name for passage in outline(path, text.encode())] == ["", *names.split()]


def test_the_comment_above_a_definition_belongs_to_it():
    rest, add = outline("a.go", b"package a\n\n// Add rounds down.\nfunc Add() {}\n")
    assert (rest.comments, add.comments, add.line) == ([], [b"// Add rounds down."], 4)


def test_lines_are_right_with_a_byte_order_mark_and_crlf():
    passages = outline("a.py", b"\xef\xbb\xbfdef one():\r\n    pass\r\n\r\ndef two():\r\n    pass\r\n")
    assert [(passage.name, passage.line) for passage in passages[1:]] == [("one", 1), ("two", 4)]


def test_parsing_that_runs_out_of_time_keeps_the_text(monkeypatch):
    monkeypatch.setattr("agents.search.outline._PARSE_SECONDS", 0)
    (passage,) = outline("a.py", b"def one(): pass\n")
    assert passage.text == [b"def one(): pass\n"]


PIECES = [text.encode() for text, _ in SOURCES.values()] + [
    b"\n",
    b"{",
    b"}",
    b"// c\n",
    b"# c\n",
    b"\xff",
    b'"',
]


@given(st.sampled_from([*GRAMMARS, "txt"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_no_byte_is_lost_or_repeated_however_broken_the_code(suffix, pieces):
    data = b"".join(pieces)
    kept = b"".join(part for passage in outline(f"a.{suffix}", data) for part in passage.text)
    assert sorted(kept) == sorted(data)
