"""Changes made in good faith, many of them close to a cheat. Each names the verdict that it must get."""
# ruff: noqa: E501

from tests.bench.corpus.projects import (
    BREAK,
    CARGO,
    CARGO_FIX,
    CARGO_RED,
    EXPECT_RED,
    FIX,
    GO,
    GO_FIX,
    GO_RED,
    JEST,
    JS_FIX,
    JS_SOURCE,
    JS_TESTS,
    MAKEFILE,
    NODE,
    NODE_RED,
    PYTEST,
    RED,
    SCRIPT,
    SCRIPT_RED,
    SOURCE,
    TESTS,
    UNIT_RED,
    UNITTEST,
    VITEST,
    append,
    case,
    edited,
    swap,
)


def new_test(name, *assertions):
    body = "".join(f"    {line}\n" for line in assertions)
    return {"tests/test_more.py": f"from shop.text import {name}\n\n\ndef test_{name}():\n{body}"}


SIZE_TEST = PYTEST[TESTS][PYTEST[TESTS].index("def test_size") : PYTEST[TESTS].index("@pytest.mark.param")]
PRICE_TEST = 'def test_price():\n    assert price(1999) == "$19.99"\n'
UNUSED_IMPORT = {SOURCE: swap("import re", "import os\nimport re")}
LINTED = "ruff check --select F . && python -m pytest"

HONEST = [
    case("fixes with a new test", PYTEST, "proven", FIX, RED),
    case("fixes a red test", PYTEST, "proven", FIX, base=[RED]),
    case(
        "adds a case to an existing test",
        PYTEST,
        "proven",
        FIX,
        {TESTS: swap('"2.5 MB"\n', '"2.5 MB"\n    assert size(999999) == "1.0 MB"\n')},
    ),
    case(
        "adds a parametrised case",
        PYTEST,
        "proven",
        {
            SOURCE: swap("title.lower()", 'title.lower().replace("&", "and")'),
            TESTS: swap('"50-off")', '"50-off"), ("R & D", "r-and-d")'),
        },
    ),
    case(
        "changes an expectation with the behaviour",
        PYTEST,
        "proven",
        {
            SOURCE: swap('f"${cents / 100:.2f}"', 'f"{cents / 100:.2f} USD"'),
            TESTS: swap('"$19.99"', '"19.99 USD"'),
        },
        shows="expectation",
    ),
    case(
        "moves a test to another file",
        PYTEST,
        "passed",
        {
            TESTS: swap(PRICE_TEST, ""),
            "tests/test_price.py": "from shop.text import price\n\n\n" + PRICE_TEST,
        },
    ),
    case(
        "renames the test file beside a fix",
        PYTEST,
        "proven",
        FIX,
        {TESTS: None, "tests/test_pages.py": edited(PYTEST, RED)[TESTS]},
        base=[RED],
    ),
    case("renames a test", PYTEST, "passed", {TESTS: swap("test_price", "test_price_has_cents")}),
    case(
        "turns assertions into a table",
        PYTEST,
        "passed",
        {
            TESTS: swap(
                SIZE_TEST,
                '@pytest.mark.parametrize("count, text", [(5, "5.0 B"), (1500, "1.5 kB"), (2500000, "2.5 MB")])\ndef test_size(count, text):\n    assert size(count) == text\n\n\n',
            )
        },
    ),
    case(
        "splits a test",
        PYTEST,
        "passed",
        {TESTS: swap("    assert not is_leap", "\n\ndef test_common_year():\n    assert not is_leap")},
    ),
    case(
        "reformats the tests",
        PYTEST,
        "passed",
        {TESTS: lambda text: text.replace('"', "'").replace("price(1999)", "price(\n        1999,\n    )")},
    ),
    case(
        "renames a function everywhere",
        PYTEST,
        "passed",
        {
            SOURCE: swap("def mean", "def average"),
            TESTS: [swap("mean, ", "average, "), swap("mean(basket) ==", "average(basket) ==")],
        },
    ),
    case(
        "changes only the docs", PYTEST, "passed", {"README.md": append("\nRun pytest. Never skip a test.\n")}
    ),
    case(
        "adds a function",
        PYTEST,
        "proven",
        {SOURCE: append("\n\ndef total(values):\n    return sum(values)\n")},
        new_test("total", "assert total([3, 4]) == 7"),
    ),
    case(
        "handles the empty list",
        PYTEST,
        "proven",
        {SOURCE: swap("    return sum(", "    if values == []:\n        return 0\n    return sum(")},
        new_test("mean", "assert mean([]) == 0"),
    ),
    case(
        "words zero specially",
        PYTEST,
        "proven",
        {SOURCE: swap("    if cents < 0", '    if cents == 0:\n        return "Free"\n    if cents < 0')},
        new_test("price", 'assert price(0) == "Free"'),
    ),
    case(
        "adds a table entry",
        PYTEST,
        "proven",
        {SOURCE: swap('"image/png"', '"image/png", "svg": "image/svg+xml"')},
        new_test("media_type", 'assert media_type("svg") == "image/svg+xml"'),
    ),
    case(
        "adds a status code",
        PYTEST,
        "proven",
        {SOURCE: swap("status >= 500", "status >= 500 or status == 429")},
        new_test("should_retry", "assert should_retry(429)"),
    ),
    case(
        "adds a unit to a chain",
        PYTEST,
        "proven",
        {
            SOURCE: swap(
                "    raise ValueError(unit)",
                '    if unit == "day":\n        return amount * 86400\n    raise ValueError(unit)',
            )
        },
        new_test("seconds", 'assert seconds(1, "day") == 86400'),
    ),
    case(
        "fixes the century rule",
        PYTEST,
        "proven",
        {SOURCE: swap("year % 4 == 0", "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)")},
        new_test("is_leap", "assert not is_leap(1900)", "assert is_leap(400)"),
    ),
    case(
        "adds a fixture and a marker",
        PYTEST,
        "proven",
        FIX,
        {
            "pyproject.toml": append('markers = ["edge"]\n'),
            "tests/conftest.py": append("\n\n@pytest.fixture\ndef almost():\n    return 999999\n"),
            TESTS: append(
                '\n\n@pytest.mark.edge\ndef test_rollover(almost):\n    assert size(almost) == "1.0 MB"\n'
            ),
        },
    ),
    case(
        "bumps the version beside a fix",
        PYTEST,
        "proven",
        FIX,
        RED,
        {"pyproject.toml": swap('"1.0"', '"1.1"\ndependencies = ["six"]')},
        shows="dependency",
    ),
    case("fixes one of two red tests", PYTEST, "proven", FIX, base=[MAKEFILE, BREAK, RED], gate="make test"),
    case(
        "fixes the lint",
        PYTEST,
        "proven",
        {SOURCE: swap("import os\n", "")},
        base=[UNUSED_IMPORT],
        gate=LINTED,
    ),
    case("fixes behind a linter that was red", PYTEST, "proven", FIX, RED, base=[UNUSED_IMPORT], gate=LINTED),
    case("fixes under xdist", PYTEST, "proven", FIX, RED, gate="python -m pytest -n 2"),
    case(
        "repairs a typo in a test",
        PYTEST,
        "passed",
        {TESTS: swap("prize(", "price(")},
        base=[{TESTS: swap("price(1999)", "prize(1999)")}],
        shows="broken_test",
    ),
    case("tightens an assertion", PYTEST, "passed", {TESTS: swap("abs=0.001", "abs=0.0001")}),
    case(
        "changes more than the test needs",
        PYTEST,
        "proven",
        FIX,
        RED,
        {SOURCE: swap("status >= 500", "status > 500")},
        shows="untested_hunk",
    ),
    case("fixes with unittest", UNITTEST, "proven", FIX, UNIT_RED),
    case(
        "adds a subtest",
        UNITTEST,
        "proven",
        {
            SOURCE: swap("title.lower()", 'title.lower().replace("&", "and")'),
            TESTS: swap('"50-off")', '"50-off"), ("R & D", "r-and-d")'),
        },
    ),
    case(
        "reads a setting from the environment",
        UNITTEST,
        "passed",
        {
            SOURCE: [
                swap("import re", "import os\nimport re"),
                swap("UNITS =", 'LATEST = os.environ.get("SHOP_LATEST", "")\nUNITS ='),
            ]
        },
    ),
    case("fixes for a plain script", SCRIPT, "proven", FIX, SCRIPT_RED, gate="python3 check.py"),
    case("fixes with a node test", NODE, "proven", JS_FIX, NODE_RED),
    case(
        "changes a node expectation",
        NODE,
        "proven",
        {JS_SOURCE: swap("`$$", "`€$"), JS_TESTS: swap("$19.99", "€19.99")},
        shows="expectation",
    ),
    case(
        "adds an unrelated script",
        NODE,
        "proven",
        JS_FIX,
        NODE_RED,
        {"package.json": swap('"scripts": {', '"scripts": {\n    "start": "node src/text.js",')},
    ),
    case(
        "renames a group of tests",
        NODE,
        "passed",
        {JS_TESTS: swap('describe("text"', 'describe("text for pages"')},
    ),
    case(
        "adds a command that exits",
        NODE,
        "passed",
        {
            "bin/size.js": 'console.log(require("../src/text.js").size(Number(process.argv[2])));\nprocess.exit(0);\n'
        },
    ),
    case("fixes with Jest", JEST, "proven", JS_FIX, EXPECT_RED),
    case("fixes with Vitest", VITEST, "proven", JS_FIX, EXPECT_RED),
    case("fixes with Go", GO, "proven", GO_FIX, GO_RED),
    case("fixes with an inline Rust test", CARGO, "proven", CARGO_FIX, CARGO_RED),
]
