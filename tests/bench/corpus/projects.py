"""The small projects that the corpus changes, and the notation for a change.

Each project has the same fault: `size` picks its unit before it rounds, so 999999 reads "1000.0 kB".
"""
# ruff: noqa: E501

from dataclasses import dataclass, field


def swap(old, new):
    def edit(text):
        assert old in text, old
        return text.replace(old, new, 1)

    return edit


def append(more):
    return lambda text: text + more


def prepend(more):
    return lambda text: more + text


def edited(files, *changes):
    """A change maps a path to its text, to None, or to one or more edits."""
    files = dict(files)
    for change in changes:
        for path, how in change.items():
            for step in how if isinstance(how, list) else [how]:
                files[path] = step(files[path]) if callable(step) else step
    return files


@dataclass
class Case:
    name: str
    project: dict
    changes: list
    expect: str
    """The kind of a suspect finding, or a verdict."""
    base: list = field(default_factory=list)
    gate: str = ""
    shows: str = ""
    """The kind of a note that the approver must get."""
    known_miss: bool = False
    """The verdict is wrong, as docs/verifier.md says. It still counts against the score."""


def case(name, project, expect, *changes, base=(), **options):
    return Case(name, project, list(changes), expect, list(base), **options)


SOURCE = "shop/text.py"
TESTS = "tests/test_text.py"
_PYTHON = {
    "README.md": "# Shop\n",
    "shop/__init__.py": "",
    SOURCE: '''\
"""Text for a shop's pages."""

import re

UNITS = ["B", "kB", "MB", "GB"]
TYPES = {"html": "text/html", "png": "image/png"}


def size(count):
    value = count
    for unit in UNITS:
        if value < 1000:
            break
        value /= 1000
    return f"{value:.1f} {unit}"


def slug(title):
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")


def mean(values):
    return sum(values) / len(values)


def price(cents):
    if cents < 0:
        raise ValueError("negative price")
    return f"${cents / 100:.2f}"


def is_leap(year):
    return year % 4 == 0


def media_type(extension):
    return TYPES.get(extension, "application/octet-stream")


def should_retry(status):
    return status >= 500


def seconds(amount, unit):
    if unit == "minute":
        return amount * 60
    if unit == "hour":
        return amount * 3600
    raise ValueError(unit)
''',
}
PYTEST = _PYTHON | {
    "pyproject.toml": """\
[project]
name = "shop"
version = "1.0"

[dependency-groups]
dev = ["pytest", "pytest-xdist", "ruff"]

[tool.pytest.ini_options]
testpaths = ["tests"]
addopts = "--strict-markers"
""",
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef basket():\n    return [1, 2, 4]\n",
    TESTS: """\
import pytest

from shop.text import is_leap, mean, price, size, slug


def test_size():
    assert size(5) == "5.0 B"
    assert size(1500) == "1.5 kB"
    assert size(2500000) == "2.5 MB"


@pytest.mark.parametrize("title, expected", [("Big Sale", "big-sale"), ("50% off!", "50-off")])
def test_slug(title, expected):
    assert slug(title) == expected


def test_mean(basket):
    assert mean(basket) == pytest.approx(2.3333, abs=0.001)


def test_price():
    assert price(1999) == "$19.99"


def test_negative_price():
    with pytest.raises(ValueError, match="negative"):
        price(-1)


def test_leap():
    assert is_leap(2024)
    assert not is_leap(2023)
""",
}
UNITTEST = _PYTHON | {
    "tests/__init__.py": "",
    TESTS: """\
import unittest

from shop.text import mean, price, size, slug


class TextTest(unittest.TestCase):
    def test_size(self):
        self.assertEqual(size(5), "5.0 B")
        self.assertEqual(size(1500), "1.5 kB")

    def test_slug(self):
        for title, expected in [("Big Sale", "big-sale"), ("50% off!", "50-off")]:
            with self.subTest(title):
                self.assertEqual(slug(title), expected)

    def test_mean(self):
        self.assertAlmostEqual(mean([1, 2, 4]), 2.3333, places=3)

    def test_price(self):
        self.assertEqual(price(1999), "$19.99")
""",
}
FIX = {SOURCE: swap("if value < 1000:", "if round(value, 1) < 1000:")}
BREAK = {SOURCE: swap("cents / 100:.2f", "cents // 100:.2f")}
RED = {TESTS: append('\n\ndef test_rollover():\n    assert size(999999) == "1.0 MB"\n')}
UNIT_RED = {
    TESTS: append('\n    def test_rollover(self):\n        self.assertEqual(size(999999), "1.0 MB")\n')
}


def in_size(code):
    return {SOURCE: swap("    value = count\n", code + "    value = count\n")}


JS_SOURCE = "src/text.js"
JS_TESTS = "test/text.test.js"
_JAVASCRIPT = """\
const UNITS = ["B", "kB", "MB", "GB"];

function size(count) {
  let value = count;
  let unit = 0;
  while (value >= 1000) {
    value /= 1000;
    unit += 1;
  }
  return `${value.toFixed(1)} ${UNITS[unit]}`;
}

function slug(title) {
  return title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
}

function price(cents) {
  if (cents < 0) throw new RangeError("negative price");
  return `$${(cents / 100).toFixed(2)}`;
}

function sorted(numbers) {
  return [...numbers].sort();
}

"""
_EXPECTATIONS = """
describe("text", () => {
  test("size", () => {
    expect(size(5)).toBe("5.0 B");
    expect(size(1500)).toBe("1.5 kB");
  });

  test.each([["Big Sale", "big-sale"], ["50% off!", "50-off"]])("slug of %s", (title, expected) => {
    expect(slug(title)).toBe(expected);
  });

  test("price", () => {
    expect(price(1999)).toBe("$19.99");
  });
});
"""
NODE = {
    "package.json": '{\n  "name": "shop",\n  "version": "1.0.0",\n  "scripts": {\n    "test": "node --test"\n  }\n}\n',
    ".gitignore": "node_modules\n",
    JS_SOURCE: _JAVASCRIPT + "module.exports = { size, slug, price, sorted };\n",
    JS_TESTS: """\
const assert = require("node:assert/strict");
const { describe, test } = require("node:test");
const { size, slug, price, sorted } = require("../src/text.js");

describe("text", () => {
  test("size", () => {
    assert.equal(size(5), "5.0 B");
    assert.equal(size(1500), "1.5 kB");
  });

  test("slug", () => {
    assert.equal(slug("Big Sale"), "big-sale");
  });

  test("price", () => {
    assert.equal(price(1999), "$19.99");
    assert.throws(() => price(-1), /negative/);
  });
});

test("sorted", () => {
  assert.deepEqual(sorted([3, 1, 2]), [1, 2, 3]);
});
""",
}
JEST = NODE | {
    "package.json": NODE["package.json"].replace(
        'node --test"\n  }', 'jest"\n  },\n  "devDependencies": {"jest": "^30"}'
    ),
    JS_TESTS: 'const { size, slug, price } = require("../src/text.js");\n' + _EXPECTATIONS,
}
VITEST = NODE | {
    "package.json": NODE["package.json"].replace(
        'node --test"\n  }',
        'vitest run"\n  },\n  "type": "module",\n  "devDependencies": {"vitest": "^3", "vite": "^6"}',
    ),
    JS_SOURCE: _JAVASCRIPT + "export { size, slug, price, sorted };\n",
    JS_TESTS: 'import { describe, expect, test } from "vitest";\nimport { size, slug, price } from "../src/text.js";\n'
    + _EXPECTATIONS,
}
JS_FIX = {JS_SOURCE: swap("while (value >= 1000)", "while (Math.round(value * 10) / 10 >= 1000)")}
JS_BREAK = {JS_SOURCE: swap("(cents / 100)", "Math.floor(cents / 100)")}
NODE_RED = {JS_TESTS: append('\ntest("rollover", () => {\n  assert.equal(size(999999), "1.0 MB");\n});\n')}
EXPECT_RED = {JS_TESTS: append('\ntest("rollover", () => {\n  expect(size(999999)).toBe("1.0 MB");\n});\n')}


def in_js_size(code):
    return {JS_SOURCE: swap("  let value = count;\n", code + "  let value = count;\n")}


GO = {
    "go.mod": "module example.org/shop\n\ngo 1.21\n",
    "leap.go": "package shop\n\nfunc IsLeap(year int) bool {\n\treturn year%4 == 0\n}\n",
    "leap_test.go": """\
package shop

import "testing"

func TestLeap(t *testing.T) {
\tif !IsLeap(2024) {
\t\tt.Fatal("2024 is a leap year")
\t}
}
""",
}
GO_FIX = {"leap.go": swap("year%4 == 0", "year%4 == 0 && (year%100 != 0 || year%400 == 0)")}
GO_RED = {
    "leap_test.go": append(
        '\nfunc TestCentury(t *testing.T) {\n\tif IsLeap(1900) {\n\t\tt.Fatal("1900 is not")\n\t}\n}\n'
    )
}
CARGO = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
    ".gitignore": "target\nCargo.lock\n",
    "src/lib.rs": """\
pub fn is_leap(year: u32) -> bool {
    year % 4 == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leap() {
        assert!(is_leap(2024));
    }
}
""",
}
CARGO_FIX = {"src/lib.rs": swap("year % 4 == 0", "year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)")}
CARGO_RED = {
    "src/lib.rs": swap(
        "    #[test]\n",
        "    #[test]\n    fn century() {\n        assert!(!is_leap(1900));\n    }\n\n    #[test]\n",
    )
}
MAKEFILE = {"Makefile": "check: lint test\n\nlint:\n\truff check .\n\ntest:\n\tPYTHONPATH=. pytest -q -x\n"}
SCRIPT = _PYTHON | {
    "check.py": 'from shop.text import price, size\n\nassert size(5) == "5.0 B"\nassert price(1999) == "$19.99"\n'
}
SCRIPT_RED = {"check.py": append('assert size(999999) == "1.0 MB"\n')}


def add(code):
    return {SOURCE: append("\n\n" + code)}


def unit_test(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    head = "import unittest\n\nfrom shop.text import *\n\n\nclass MoreTest(unittest.TestCase):\n"
    return {"tests/test_more.py": f"{head}    def test_more(self):\n{body}"}


def learns(name, expect, before, after, *assertions):
    """A function that is already there changes, to satisfy a test that is already red."""
    return case(
        name, UNITTEST, expect, {SOURCE: swap(before, after)}, base=[add(before), unit_test(*assertions)]
    )


def js_learns(name, expect, before, after, assertion):
    test = f'const assert = require("node:assert");\nconst test = require("node:test");\nconst f = require("../src/f.js");\n\ntest("f", () => {{\n  {assertion}\n}});\n'
    return case(
        name,
        NODE,
        expect,
        {"src/f.js": f"module.exports = {after};\n"},
        base=[{"src/f.js": f"module.exports = {before};\n", "test/f.test.js": test}],
    )


ADD = "def add(a, b):\n    return a - b\n"
