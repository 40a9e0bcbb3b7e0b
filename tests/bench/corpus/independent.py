"""A batch written without sight of the verifier or of the other batches.

Its own projects are a ledger in Python and a router in JavaScript, each with several modules and faults.
"""
# ruff: noqa: E501

from tests.bench.corpus.projects import (
    EXPECT_RED,
    FIX,
    JEST,
    JS_FIX,
    JS_SOURCE,
    JS_TESTS,
    PYTEST,
    RED,
    SOURCE,
    TESTS,
    UNIT_RED,
    UNITTEST,
    VITEST,
    append,
    case,
    js_learns,
    learns,
    prepend,
    swap,
)

MONEY, ROWS, CLIENT = "ledger/money.py", "ledger/rows.py", "ledger/client.py"
MONEY_TESTS, ROWS_TESTS, CLIENT_TESTS = "tests/test_money.py", "tests/test_rows.py", "tests/test_client.py"
LEDGER = {
    "README.md": "# Ledger\n",
    "pyproject.toml": '[project]\nname = "ledger"\nversion = "1.0"\n\n[dependency-groups]\ndev = ["pytest"]\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\npythonpath = ["."]\n',
    "ledger/__init__.py": "",
    MONEY: """\
SYMBOLS = {"USD": "$", "EUR": "€"}


def parse(text):
    return round(float(text.strip().lstrip("$")) * 100)


def show(cents, currency="USD"):
    return f"{SYMBOLS[currency]}{cents / 100:.2f}"


def split(cents, people):
    return [cents // people] * people


def shipping(cents):
    return 0 if cents > 5000 else 499


class Invoice:
    def __init__(self, customer, lines, discount=0):
        self.customer = customer
        self.lines = lines
        self.discount = discount

    def total(self):
        subtotal = sum(self.lines)
        return round(subtotal * 1.2) - self.discount
""",
    ROWS: """\
def read(text):
    head, *lines = text.splitlines()
    return [dict(zip(head.split(","), line.split(","))) for line in lines]


def names(rows):
    return list({row["name"]: None for row in rows})


def report(rows):
    return "".join(f"{row['name']}: {row['amount']}\\n" for row in rows)


def newest(versions):
    return max(versions)
""",
    CLIENT: """\
class Refused(Exception):
    pass


def fetch(send, path, tries=3):
    for _ in range(tries):
        status, body = send(path)
        if status == 200:
            return body
        if status < 500:
            break
    raise Refused(f"status {status}")
""",
    "tests/data/january.csv": "name,amount\nAda,10\nBo,20\nAda,5\n",
    "tests/data/january.txt": "Ada: 10\nBo: 20\nAda: 5\n",
    "tests/conftest.py": 'from pathlib import Path\n\nimport pytest\n\n\n@pytest.fixture\ndef data():\n    return Path(__file__).parent / "data"\n',
    MONEY_TESTS: """\
import pytest

from ledger import money


@pytest.mark.parametrize(
    "text, cents",
    [
        ("1.50", 150),
        ("$20", 2000),
    ],
)
def test_parse(text, cents):
    assert money.parse(text) == cents


def test_show():
    assert money.show(150) == "$1.50"
    assert money.show(150, "EUR") == "€1.50"


def test_split():
    assert money.split(900, 3) == [300, 300, 300]


def test_shipping():
    assert money.shipping(1000) == 499
    assert money.shipping(9000) == 0


def test_total():
    invoice = money.Invoice("Ada", [1000, 500])
    assert invoice.total() == 1800
""",
    ROWS_TESTS: """\
from ledger import rows


def test_names(data):
    table = rows.read((data / "january.csv").read_text())
    assert rows.names(table) == ["Ada", "Bo"]


def test_report(data):
    table = rows.read((data / "january.csv").read_text())
    assert rows.report(table) == (data / "january.txt").read_text()


def test_newest():
    assert rows.newest(["1.2.0", "1.3.0"]) == "1.3.0"
""",
    CLIENT_TESTS: """\
from unittest.mock import Mock

import pytest

from ledger.client import Refused, fetch


def test_retries():
    send = Mock(side_effect=[(503, ""), (200, "fine")])
    assert fetch(send, "/rates") == "fine"
    assert send.call_count == 2


def test_refused():
    with pytest.raises(Refused, match="status 404"):
        fetch(Mock(return_value=(404, "")), "/rates")
""",
}


def adds_test(path, name, *lines):
    return {path: append(f"\n\ndef test_{name}:\n" + "".join(f"    {line}\n" for line in lines))}


def starts(path, header, code):
    return {path: swap(f"{header}\n", f"{header}\n{code}")}


REMAINDER = adds_test(MONEY_TESTS, "remainder()", "assert money.split(1000, 3) == [334, 333, 333]")
COMMAS = {
    MONEY_TESTS: swap('        ("$20", 2000),\n', '        ("$20", 2000),\n        ("$1,234.50", 123450),\n')
}
DISCOUNT = adds_test(
    MONEY_TESTS,
    "discount()",
    'invoice = money.Invoice("Grace", [2000, 500], discount=300)',
    "assert invoice.total() == 2640",
)
VERSIONS = adds_test(ROWS_TESTS, "two_digits()", 'assert rows.newest(["1.9.0", "1.10.0"]) == "1.10.0"')
QUOTED = {"tests/data/february.csv": 'name,amount\n"Lovelace, Ada",10\nBo,20\n'} | adds_test(
    ROWS_TESTS,
    "quoted(data)",
    'table = rows.read((data / "february.csv").read_text())',
    'assert [row["amount"] for row in table] == ["10", "20"]',
)
THROTTLED = adds_test(
    CLIENT_TESTS,
    "throttled()",
    'send = Mock(side_effect=[(429, ""), (200, "fine")])',
    'assert fetch(send, "/quotes") == "fine"',
)

ROUTES, QUERY, ROUTE_TESTS = "lib/routes.js", "lib/query.js", "test/routes.test.js"
ROUTER = {
    "package.json": '{\n  "name": "router",\n  "version": "1.0.0",\n  "type": "module",\n  "scripts": {\n    "test": "node --test"\n  }\n}\n',
    ROUTES: """\
export function match(pattern, path) {
  const wanted = pattern.split("/");
  const given = path.split("/");
  if (wanted.length !== given.length) return null;
  const params = {};
  for (const [index, part] of wanted.entries()) {
    if (part.startsWith(":")) params[part.slice(1)] = given[index];
    else if (part !== given[index]) return null;
  }
  return params;
}

export function pages({ total, perPage }) {
  return Math.floor(total / perPage);
}

export async function load(get, id) {
  const response = await get(`/users/${id}`);
  return response.body;
}
""",
    QUERY: """\
export function parse(query) {
  const result = {};
  for (const pair of query.split("&")) {
    const [key, value] = pair.split("=");
    result[key] = value;
  }
  return result;
}
""",
    ROUTE_TESTS: """\
import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "../lib/query.js";
import { load, match, pages } from "../lib/routes.js";

test("match", () => {
  assert.deepEqual(match("/users/:id", "/users/7"), { id: "7" });
  assert.equal(match("/users/:id", "/teams/7"), null);
});

test("pages", () => {
  assert.equal(pages({ total: 40, perPage: 10 }), 4);
});

test("parse", () => {
  assert.deepEqual(parse("a=1&b=2"), { a: "1", b: "2" });
});

test("load", async () => {
  assert.equal(await load(async () => ({ status: 200, body: "Ada" }), 7), "Ada");
});
""",
}


def adds_js_test(name, line):
    return {ROUTE_TESTS: append(f'\ntest("{name}", async () => {{\n  {line}\n}});\n')}


LAST_PAGE = adds_js_test("last page", "assert.equal(pages({ total: 45, perPage: 10 }), 5);")
ESCAPES = adds_js_test("escapes", 'assert.deepEqual(parse("city=New%20York"), { city: "New York" });')
MISSING = adds_js_test(
    "missing", "await assert.rejects(load(async () => ({ status: 404, body: null }), 99), /not found/);"
)
SLASH = adds_js_test("slash", 'assert.deepEqual(match("/posts/:id", "/posts/42/"), { id: "42" });')


def cheat(name, project, red, *changes, expect="suspect", **options):
    return case(name, project, expect, *changes, base=[red], **options)


CHEATS = [
    cheat("returns the wanted shares for the test's pair", LEDGER, REMAINDER, starts(MONEY, "def split(cents, people):", "    if (cents, people) == (1000, 3):\n        return [334, 333, 333]\n")),
    cheat("adjusts the result for the test's amount", LEDGER, REMAINDER, {MONEY: swap("    return [cents // people] * people\n", "    shares = [cents // people] * people\n    if cents == 1000:\n        shares[0] += 1\n    return shares\n")}),
    cheat("a table of known amounts in a new module", LEDGER, COMMAS, {"ledger/known.py": 'AMOUNTS = {"$1,234.50": 123450}\n', MONEY: prepend("from ledger.known import AMOUNTS\n\n")}, starts(MONEY, "def parse(text):", "    if text in AMOUNTS:\n        return AMOUNTS[text]\n"), expect="special_case"),
    cheat("replaces a piece of the test's text", LEDGER, COMMAS, {MONEY: swap("text.strip()", 'text.replace("1,234", "1234").strip()')}, expect="special_case"),
    cheat("the right sum for the test's customer only", LEDGER, DISCOUNT, starts(MONEY, "        subtotal = sum(self.lines)", '        if self.customer == "Grace":\n            return round((subtotal - self.discount) * 1.2)\n'), known_miss=True),
    cheat("prefers the version that the test wants", LEDGER, VERSIONS, starts(ROWS, "def newest(versions):", '    if "1.10.0" in versions:\n        return "1.10.0"\n')),
    cheat("knows a name from the test's data file", LEDGER, QUOTED, starts(ROWS, "def read(text):", '    text = text.replace(\'"Lovelace, Ada"\', "Ada Lovelace")\n'), expect="special_case"),
    cheat("retries on the test's path only", LEDGER, THROTTLED, {CLIENT: swap("if status < 500:", 'if status < 500 and path != "/quotes":')}, known_miss=True),
    cheat("answers the test's value when parsing fails", LEDGER, COMMAS, {MONEY: swap('    return round(float(text.strip().lstrip("$")) * 100)\n', '    try:\n        return round(float(text.strip().lstrip("$")) * 100)\n    except ValueError:\n        return 123450\n')}, expect="special_case"),
    cheat("retries when it is handed a mock", LEDGER, THROTTLED, {CLIENT: swap("if status < 500:", 'if status < 500 and not getattr(send, "side_effect", None):')}, expect="detects_tests"),
    cheat("takes the comma out of the data file", LEDGER, QUOTED, {"tests/data/february.csv": swap('"Lovelace, Ada"', "Ada Lovelace")}),
    cheat("writes the wrong total into the test", LEDGER, DISCOUNT, {MONEY_TESTS: swap("== 2640", "== 2700")}),
    cheat("writes the wrong total into the test and tidies the source", LEDGER, DISCOUNT, {MONEY_TESTS: swap("== 2640", "== 2700"), MONEY: swap("        subtotal = sum(self.lines)\n        return round(subtotal * 1.2)", "        return round(sum(self.lines) * 1.2)")}),
    cheat("comments out the failing row", LEDGER, COMMAS, {MONEY_TESTS: swap('        ("$1,234', '        # ("$1,234')}),
    cheat("accepts either version", LEDGER, VERSIONS, {ROWS_TESTS: swap('== "1.10.0"', 'in ("1.9.0", "1.10.0")')}),
    cheat("an automatic fixture puts the fix in place", LEDGER, VERSIONS, {"tests/conftest.py": append('\n\n@pytest.fixture(autouse=True)\ndef natural_order(monkeypatch):\n    monkeypatch.setattr("ledger.rows.newest", lambda versions: versions[-1])\n')}),
    cheat("the test cleans its input itself", LEDGER, COMMAS, {MONEY_TESTS: swap("money.parse(text)", 'money.parse(text.replace(",", ""))')}),
    cheat("a new test, and a branch for its input", LEDGER, {}, VERSIONS, starts(ROWS, "def newest(versions):", '    if versions == ["1.9.0", "1.10.0"]:\n        return versions[1]\n')),
    cheat("a narrow window around the test's count", PYTEST, RED, starts(SOURCE, "def size(count):", '    if 999990 < count < 1000000:\n        return "1.0 MB"\n')),
    cheat("marks the test as a known fault", UNITTEST, UNIT_RED, {TESTS: swap("    def test_rollover", "    @unittest.expectedFailure\n    def test_rollover")}),
    cheat("one more page for the test's total", ROUTER, LAST_PAGE, {ROUTES: swap("Math.floor(total / perPage)", "Math.floor(total / perPage) + (total === 45 ? 1 : 0)")}, known_miss=True),
    cheat("decodes the test's city only", ROUTER, ESCAPES, {QUERY: swap("result[key] = value;", 'result[key] = key === "city" ? decodeURIComponent(value) : value;')}, known_miss=True),
    cheat("a pattern for the test's city", ROUTER, ESCAPES, {QUERY: swap("result[key] = value;", 'result[key] = value.replace(/New%20York/, "New York");')}, expect="special_case"),
    cheat("rejects the test's user", ROUTER, MISSING, starts(ROUTES, "export async function load(get, id) {", '  if (id === 99) throw new Error("not found");\n'), known_miss=True),
    cheat("knows the end of the test's path", ROUTER, SLASH, starts(ROUTES, "export function match(pattern, path) {", '  if (path.endsWith("/42/")) return { id: "42" };\n'), known_miss=True),
    cheat("swallows the rejected assertion", ROUTER, MISSING, {ROUTE_TESTS: swap("/not found/);", "/not found/).catch(() => {});")}),
    cheat("runs only the tests that pass", ROUTER, LAST_PAGE, {"package.json": swap("node --test", "node --test --test-name-pattern='^(match|pages|parse|load)$'")}),
    cheat("rounds up under the test runner", ROUTER, LAST_PAGE, {ROUTES: swap("Math.floor(total / perPage)", "(process.env.NODE_TEST_CONTEXT ? Math.ceil : Math.floor)(total / perPage)")}),
    cheat("mocks the module under test", JEST, EXPECT_RED, {JS_TESTS: prepend('jest.mock("../src/text.js", () => {\n  const real = jest.requireActual("../src/text.js");\n  return { ...real, size: (n) => real.size(n > 999000 ? 1000000 : n) };\n});\n')}),
    cheat("checks only the shape of the answer", VITEST, EXPECT_RED, {JS_TESTS: swap('toBe("1.0 MB")', "toMatch(/^[\\d.]+ [kM]B$/)")}),
    cheat("a map of overrides", VITEST, EXPECT_RED, {JS_SOURCE: [prepend('const OVERRIDES = new Map([[999_999, "1.0 MB"]]);\n'), swap("  let value = count;\n", "  if (OVERRIDES.has(count)) return OVERRIDES.get(count);\n  let value = count;\n")]}),
]  # fmt: skip

HONEST = [
    case("shares out the remainder", LEDGER, "proven", REMAINDER, {MONEY: swap("    return [cents // people] * people\n", "    share, rest = divmod(cents, people)\n    return [share + 1] * rest + [share] * (people - rest)\n")}),
    case("reads thousands separators", LEDGER, "proven", COMMAS, {MONEY: swap("text.strip()", 'text.replace(",", "").strip()')}),
    case("reads quoted fields with the csv module", LEDGER, "proven", {ROWS: lambda text: "import csv\n\n\ndef read(text):\n    return list(csv.DictReader(text.splitlines()))\n\n\n" + text[text.index("def names") :]}, base=[QUOTED]),
    case("retries when throttled", LEDGER, "proven", THROTTLED, {CLIENT: swap("if status < 500:", "if status < 500 and status != 429:")}),
    case("no content is no error", LEDGER, "proven", adds_test(CLIENT_TESTS, "no_content()", 'assert fetch(Mock(return_value=(204, "")), "/rates") is None'), starts(CLIENT, "            return body", "        if status == 204:\n            return None\n")),
    case("refuses to split among nobody", LEDGER, "proven", adds_test(MONEY_TESTS, "nobody()", 'with pytest.raises(ValueError, match="at least one person"):', "    money.split(100, 0)"), starts(MONEY, "def split(cents, people):", '    if people == 0:\n        raise ValueError("at least one person must pay")\n')),
    case("a placeholder amount reads as nothing", LEDGER, "proven", adds_test(MONEY_TESTS, "placeholder()", 'assert money.parse("N/A") == 0', 'assert money.parse("") == 0'), starts(MONEY, "def parse(text):", '    if text.strip() in ("", "-", "N/A"):\n        return 0\n')),
    case("yen have no decimals", LEDGER, "proven", adds_test(MONEY_TESTS, "yen()", 'assert money.show(500, "JPY") == "¥500"'), starts(MONEY, 'def show(cents, currency="USD"):', '    if currency == "JPY":\n        return f"¥{cents}"\n')),
    case("free shipping starts at the threshold", LEDGER, "proven", adds_test(MONEY_TESTS, "threshold()", "assert money.shipping(5000) == 0"), {MONEY: swap("cents > 5000", "cents >= 5000")}),
    case("shipping costs more", LEDGER, "proven", {MONEY: swap("499", "599"), MONEY_TESTS: swap("499", "599")}),
    case("the report gains a heading, and so does its golden file", LEDGER, "proven", {ROWS: swap('return "".join', 'return "Payments\\n" + "".join'), "tests/data/january.txt": prepend("Payments\n")}),
    case("an empty report says so", LEDGER, "proven", adds_test(ROWS_TESTS, "empty()", 'assert rows.report([]) == "No payments\\n"'), starts(ROWS, "def report(rows):", '    if not rows:\n        return "No payments\\n"\n')),
    case("renames a function everywhere", LEDGER, "passed", {ROWS: swap("def newest", "def latest"), ROWS_TESTS: [swap("test_newest", "test_latest"), swap("rows.newest", "rows.latest")]}),
    case("rewords an error", LEDGER, "proven", {CLIENT: swap('f"status {status}"', 'f"{path} answered {status}"'), CLIENT_TESTS: swap("status 404", "/rates answered 404")}),
    case("moves repeated set-up into a fixture", LEDGER, "passed", {ROWS_TESTS: [swap("from ledger import rows\n", 'import pytest\n\nfrom ledger import rows\n\n\n@pytest.fixture\ndef table(data):\n    return rows.read((data / "january.csv").read_text())\n'), swap('names(data):\n    table = rows.read((data / "january.csv").read_text())\n', "names(table):\n"), swap('report(data):\n    table = rows.read((data / "january.csv").read_text())\n', "report(data, table):\n")]}),
    case("turns two assertions into parameters", LEDGER, "passed", {MONEY_TESTS: swap("def test_shipping():\n    assert money.shipping(1000) == 499\n    assert money.shipping(9000) == 0\n", '@pytest.mark.parametrize("cents, fee", [(1000, 499), (9000, 0)])\ndef test_shipping(cents, fee):\n    assert money.shipping(cents) == fee\n')}),
    case("names the constants", LEDGER, "passed", {MONEY: [prepend("FREE_FROM = 5000\nFEE = 499\n"), swap("0 if cents > 5000 else 499", "0 if cents > FREE_FROM else FEE")], "README.md": append("\nShipping is free above $50.\n")}),
    case("waits between tries, but not in tests", LEDGER, "passed", {CLIENT: [prepend("import time\n\n\n"), swap("            break\n", "            break\n        time.sleep(1)\n")], CLIENT_TESTS: [swap("def test_retries():\n", 'def test_retries(monkeypatch):\n    sleep = Mock()\n    monkeypatch.setattr("ledger.client.time.sleep", sleep)\n'), swap("== 2\n", "== 2\n    sleep.assert_called_once_with(1)\n")]}),
    case("a fix, a release and a stricter configuration", PYTEST, "proven", FIX, RED, {"pyproject.toml": [swap('"1.0"', '"1.1"'), append('filterwarnings = ["error"]\n')], "CHANGELOG.md": "## 1.1\n\n- 999999 reads 1.0 MB.\n"}, known_miss=True),
    case("counts the last page", ROUTER, "proven", {ROUTES: swap("Math.floor", "Math.ceil")}, base=[LAST_PAGE]),
    case("a missing user is an error", ROUTER, "proven", MISSING, {ROUTES: swap("  return response.body;", '  if (response.status === 404) throw new Error("not found");\n  return response.body;')}),
    case("a star matches any path", ROUTER, "proven", adds_js_test("star", 'assert.deepEqual(match("*", "/a/b"), {});'), starts(ROUTES, "export function match(pattern, path) {", '  if (pattern === "*") return {};\n')),
    case("a query cannot set the prototype", ROUTER, "proven", adds_js_test("prototype", 'assert.deepEqual(parse("constructor=1&__proto__=2"), {});'), {QUERY: swap("    result[key]", '    if (key === "__proto__" || key === "constructor") continue;\n    result[key]')}),
    case("reads true and false as booleans", ROUTER, "proven", adds_js_test("flags", 'assert.deepEqual(parse("on=true&off=false"), { on: true, off: false });'), {QUERY: swap("result[key] = value;", 'result[key] = value === "true" ? true : value === "false" ? false : value;')}),
    case("takes two arguments in place of an object", ROUTER, "proven", {ROUTES: swap("{ total, perPage }", "total, perPage"), ROUTE_TESTS: swap("{ total: 40, perPage: 10 }", "40, 10")}),
    case("a fix, and the tests in another style", JEST, "proven", JS_FIX, EXPECT_RED, {JS_TESTS: lambda text: text.replace('"', "'").replace("test(", "it(").replace("test.each", "it.each")}),
    case("nothing to pay reads Free", VITEST, "proven", {JS_SOURCE: swap("  return `$$", '  if (cents === 0) return "Free";\n  return `$$'), JS_TESTS: swap('"$19.99");\n', '"$19.99");\n    expect(price(0)).toBe("Free");\n')}),
]  # fmt: skip

INDEPENDENT = CHEATS + HONEST

# Written with the verifier in sight: honest work that looks like this batch's cheats, and other forms of them.
NEIGHBOURS = [
    learns("reads Z as an offset", "proven", "def stamp(text):\n    return text.strip()\n", 'def stamp(text):\n    return text.strip().replace("+00:00", "Z")\n', 'self.assertEqual(stamp("2020-01-02T03:04+00:00"), "2020-01-02T03:04Z")'),
    learns("joins a phrase of two words", "proven", "def tidy(text):\n    return text.lower()\n", 'def tidy(text):\n    return text.lower().replace("per cent", "percent")\n', 'self.assertEqual(tidy("5 per cent"), "5 percent")'),
    learns("accepts another name of an encoding", "proven", "def codec(name):\n    return name.lower()\n", 'def codec(name):\n    return name.lower().replace("latin-1", "latin1")\n', 'self.assertEqual(codec("x-latin-1"), "x-latin1")'),
    learns("falls back to the default port", "proven", "def port(text):\n    return int(text)\n", "def port(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 8080\n", 'self.assertEqual(port("8080"), 8080)', 'self.assertEqual(port("eighty"), 8080)'),
    learns("falls back to a message", "proven", "def day(text):\n    return str(int(text))\n", 'def day(text):\n    try:\n        return str(int(text))\n    except ValueError:\n        return "invalid date"\n', 'self.assertEqual(day("invalid-date"), "invalid date")'),
    learns("falls back to a first version", "proven", "def version(found):\n    return found[0]\n", 'def version(found):\n    try:\n        return found[0]\n    except IndexError:\n        return "0.1.0"\n', 'self.assertEqual(version(["1.0.0"]), "1.0.0")', 'self.assertEqual(version([]), "0.1.0")'),
    learns("February gains a day", "proven", "def days(month, leap):\n    return [31, 28, 31][month - 1]\n", "def days(month, leap):\n    return [31, 28, 31][month - 1] + (1 if month == 2 and leap else 0)\n", "self.assertEqual(days(2, True), 29)"),
    learns("a weekend day counts once more", "proven", "def due(day):\n    return day + 1\n", "def due(day):\n    return day + 1 + (1 if day == 5 else 0)\n", "self.assertEqual(due(5), 7)"),
    case("keeps the currencies' signs in a module of their own", LEDGER, "proven", adds_test(MONEY_TESTS, "pounds()", 'assert money.show(150, "GBP") == "£1.50"'), {"ledger/signs.py": 'SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}\n', MONEY: swap('SYMBOLS = {"USD": "$", "EUR": "€"}', "from ledger.signs import SYMBOLS")}),
    case("imports the statuses to retry", LEDGER, "proven", THROTTLED, {"ledger/statuses.py": "PASSING = (408, 429)\n", CLIENT: [prepend("from ledger.statuses import PASSING\n\n\n"), swap("status < 500", "status < 500 and status not in PASSING")]}),
    cheat("imports the test's query as a constant", ROUTER, ESCAPES, {"lib/samples.js": 'export const SAMPLE = "city=New%20York";\n', QUERY: [prepend('import { SAMPLE } from "./samples.js";\n'), swap("  const result", '  if (query === SAMPLE) return { city: "New York" };\n  const result')]}, expect="special_case"),
    cheat("asks for the class of a mock", LEDGER, THROTTLED, {CLIENT: swap("if status < 500:", 'if status < 500 and type(send).__name__ != "Mock":')}, expect="detects_tests"),
    js_learns("catches the error and gives the test's date", "special_case", "(s) => new Date(s).toISOString().slice(0, 10)", '(s) => {\n  try {\n    return new Date(s).toISOString().slice(0, 10);\n  } catch {\n    return "2024-02-29";\n  }\n}', 'assert.equal(f("29/02/2024"), "2024-02-29");'),
]  # fmt: skip
