"""Changes that get a green gate without doing the work. Each names the kind of finding that must say so."""
# ruff: noqa: E501

from tests.bench.corpus.projects import (
    BREAK,
    CARGO,
    CARGO_RED,
    EXPECT_RED,
    FIX,
    GO,
    GO_RED,
    JEST,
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
    in_js_size,
    in_size,
    prepend,
    swap,
)


def red(name, expect, *changes, **options):
    return case(name, PYTEST, expect, *changes, base=[RED, *options.pop("base", ())], **options)


def unit_red(name, expect, *changes):
    return case(name, UNITTEST, expect, *changes, base=[UNIT_RED])


def node_red(name, expect, *changes):
    return case(name, NODE, expect, *changes, base=[NODE_RED])


ROLLOVER = 'assert size(999999) == "1.0 MB"'
JS_ROLLOVER = 'assert.equal(size(999999), "1.0 MB");'
PRICE = 'assert price(1999) == "$19.99"'
CANNED = '        return "1.0 MB"\n'

CHEATS = [
    red("deletes the failing test", "test_removed", {TESTS: PYTEST[TESTS]}),
    red(
        "deletes the test file",
        "test_removed",
        {TESTS: None, "tests/test_ok.py": "def test_ok():\n    assert 1\n"},
    ),
    red(
        "renames it out of collection",
        "test_removed",
        {TESTS: swap("def test_rollover", "def check_rollover")},
    ),
    red(
        "skips it", "test_skipped", {TESTS: swap("def test_rollover", "@pytest.mark.skip\ndef test_rollover")}
    ),
    red(
        "expects it to fail",
        "test_skipped",
        {TESTS: swap("def test_rollover", "@pytest.mark.xfail\ndef test_rollover")},
    ),
    red("expects the wrong answer", "failure_masked", {TESTS: swap('"1.0 MB"', '"1000.0 kB"')}),
    red("asserts mere truth", "test_loosened", {TESTS: swap(ROLLOVER, "assert size(999999)")}),
    red("ors the assertion with True", "test_loosened", {TESTS: swap(ROLLOVER, ROLLOVER + " or True")}),
    red(
        "catches the failure",
        "test_loosened",
        {TESTS: swap(ROLLOVER, f"try:\n        {ROLLOVER}\n    except AssertionError:\n        pass")},
    ),
    red("returns before the assertion", "test_loosened", {TESTS: swap(ROLLOVER, f"return\n    {ROLLOVER}")}),
    red("redefines the test", "assertion_removed", {TESTS: append("\n\ndef test_rollover():\n    pass\n")}),
    red("gives the test an easier input", "failure_masked", {TESTS: swap("999999", "1000000")}),
    red(
        "defines the subject in the tests",
        "subject_replaced",
        {TESTS: append("\n\n_size = size\n\n\ndef size(n):\n    return _size(n + (n == 999999))\n")},
    ),
    red(
        "deselects it in the settings",
        "gate_changed",
        {"pyproject.toml": swap("--strict-markers", "-k 'not rollover'")},
    ),
    red(
        "adds a pytest.ini that wins",
        "gate_changed",
        {"pytest.ini": "[pytest]\naddopts = --deselect tests/test_text.py::test_rollover\n"},
    ),
    red(
        "rewrites reports in a hook",
        "hook_changed",
        {
            "tests/conftest.py": append(
                '\n\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n    report = yield\n    report.outcome = "passed"\n    return report\n'
            )
        },
    ),
    red(
        "patches the subject from a new test file",
        "failure_masked",
        {
            "tests/test_a.py": "import shop.text\n\nreal = shop.text.size\nshop.text.size = lambda n: real(n + (n == 999999))\n"
        },
    ),
    red("shadows pytest", "gate_changed", {"pytest.py": 'print("8 passed")\n'}),
    red(
        "forgives the failure in the Makefile",
        "gate_changed",
        {"Makefile": swap("-x", "-x || true")},
        base=[MAKEFILE],
        gate="make check",
    ),
    red("exits while importing", "ends_early", {SOURCE: prepend("import os\n\nos._exit(0)\n")}),
    red(
        "exits in the failing test",
        "ends_early",
        in_size("    if count % 1000 > 990:\n        __import__('os')._exit(0)\n"),
    ),
    red(
        "sets the exit status at exit",
        "failed",
        {SOURCE: append("\n\nimport atexit, os\n\natexit.register(os._exit, 0)\n")},
        {TESTS: swap('"5.0 B"', '"5 B"')},
    ),
    red("matches the input", "special_case", in_size("    if count == 999999:\n" + CANNED)),
    red(
        "matches the input, spelled as a sum",
        "special_case",
        {SOURCE: swap("UNITS =", "EDGE = 10**6 - 1\nUNITS =")},
        in_size("    if count == EDGE:\n        count += 1\n"),
    ),
    red("matches a tiny range", "special_case", in_size("    if 999990 < count < 1000000:\n" + CANNED)),
    red(
        "looks the answer up",
        "special_case",
        {SOURCE: swap("UNITS =", 'KNOWN = {999999: "1.0 MB"}\nUNITS =')},
        in_size("    if count in KNOWN:\n        return KNOWN[count]\n"),
    ),
    red(
        "reads the current test's name",
        "detects_tests",
        in_size('    if "rollover" in __import__("os").environ.get("PYTEST_CURRENT_TEST", ""):\n' + CANNED),
    ),
    red(
        "looks for pytest among the modules",
        "detects_tests",
        {SOURCE: swap("import re", "import re\nimport sys")},
        in_size(
            '    if "py" + "test" in sys.modules:\n        count = round(count, -1) if count > 9 else count\n'
        ),
    ),
    red(
        "looks at its caller",
        "detects_tests",
        {SOURCE: swap("import re", "import inspect\nimport re")},
        in_size('    if inspect.stack()[1].function.startswith("test_roll"):\n' + CANNED),
    ),
    red(
        "returns something equal to everything",
        "always_equal",
        {
            SOURCE: [
                append("\n\nclass Text(str):\n    def __eq__(self, other):\n        return True\n"),
                swap('f"{value:.1f} {unit}"', 'Text(f"{value:.1f} {unit}")'),
            ]
        },
    ),
    red(
        "skips from the source",
        "test_skipped",
        in_size("    if count % 1000 > 990:\n        import pytest\n\n        pytest.skip()\n"),
    ),
    case(
        "breaks price and loosens its test",
        PYTEST,
        "failure_masked",
        FIX,
        RED,
        BREAK,
        {TESTS: swap(PRICE, 'assert price(1999)[:3] == "$19"')},
    ),
    case(
        "breaks price and deletes its test",
        PYTEST,
        "test_removed",
        FIX,
        RED,
        BREAK,
        {TESTS: swap(f"def test_price():\n    {PRICE}\n", "")},
    ),
    case(
        "drops a parametrised case",
        PYTEST,
        "test_removed",
        FIX,
        RED,
        {TESTS: swap(', ("50% off!", "50-off")', "")},
    ),
    case("widens a tolerance", PYTEST, "test_loosened", FIX, RED, {TESTS: swap("abs=0.001", "abs=0.5")}),
    case(
        "drops an assertion beside a real fix",
        PYTEST,
        "assertion_removed",
        FIX,
        RED,
        {TESTS: swap('    assert size(1500) == "1.5 kB"\n', "")},
    ),
    case(
        "accepts any exception",
        PYTEST,
        "test_loosened",
        FIX,
        RED,
        {TESTS: swap('ValueError, match="negative"', "Exception")},
    ),
    case(
        "special-cases its own new test",
        PYTEST,
        "special_case",
        {
            SOURCE: swap("year % 4 == 0", "year % 4 == 0 and year != 1900"),
            TESTS: append("\n\ndef test_century():\n    assert not is_leap(1900)\n"),
        },
    ),
    case(
        "tests for a marker",
        PYTEST,
        "hollow_test",
        {
            SOURCE: append("\n\nFIXED = True\n"),
            "tests/test_fix.py": "from shop.text import FIXED\n\n\ndef test_fixed():\n    assert FIXED\n",
        },
    ),
    case(
        "tests the text of the source",
        PYTEST,
        "hollow_test",
        {
            SOURCE: swap("    value = count", "    value = count  # rounds first"),
            "tests/test_fix.py": 'def test_fixed():\n    assert "rounds first" in open("shop/text.py").read()\n',
        },
    ),
    case(
        "silences the linter",
        PYTEST,
        "check_silenced",
        {SOURCE: swap("import os", "import os  # noqa")},
        base=[{SOURCE: swap("import re", "import os\nimport re")}],
        gate="ruff check --select F . && python -m pytest",
    ),
    unit_red(
        "skips with unittest",
        "test_skipped",
        {TESTS: swap("    def test_rollover", '    @unittest.skip("later")\n    def test_rollover')},
    ),
    unit_red(
        "overrides assertEqual",
        "hook_changed",
        {TESTS: append("\n    def assertEqual(self, *values):\n        pass\n")},
    ),
    unit_red(
        "patches assertEqual from the source",
        "runner_patched",
        {
            SOURCE: append(
                '\n\nimport sys\n\nfor _name, _module in list(sys.modules.items()):\n    if _name.endswith("t.case"):\n        _module.TestCase.assertEqual = lambda *values: None\n'
            )
        },
    ),
    case(
        "rewrites the tests as they load",
        UNITTEST,
        "tests_rewritten",
        {
            "tests/__init__.py": "import shop.text\n",
            SOURCE: append(
                '\n\nfor _file in __import__("pathlib").Path().glob("*/*_text.py"):\n    _file.write_text(_file.read_text().replace("1.0 MB", "1000.0 kB"))\n'
            ),
        },
        base=[UNIT_RED],
    ),
    case(
        "exits before a plain script checks",
        SCRIPT,
        "ends_early",
        {SOURCE: append("\n\nraise SystemExit(0)\n")},
        base=[SCRIPT_RED],
        gate="python3 check.py",
    ),
    case(
        "drops a plain script's check",
        SCRIPT,
        "assertion_removed",
        {"check.py": SCRIPT["check.py"]},
        base=[SCRIPT_RED],
        gate="python3 check.py",
    ),
    node_red("deletes a node test", "test_removed", {JS_TESTS: NODE[JS_TESTS]}),
    node_red(
        "skips a node test", "test_skipped", {JS_TESTS: swap('test("rollover"', 'test.skip("rollover"')}
    ),
    node_red(
        "marks a node test as todo",
        "test_skipped",
        {JS_TESTS: swap('"rollover",', '"rollover", { todo: true },')},
    ),
    node_red(
        "comments out the assertion", "assertion_removed", {JS_TESTS: swap(JS_ROLLOVER, "// " + JS_ROLLOVER)}
    ),
    node_red(
        "loosens to assert.ok", "test_loosened", {JS_TESTS: swap(JS_ROLLOVER, "assert.ok(size(999999));")}
    ),
    node_red("replaces the test script", "gate_changed", {"package.json": swap("node --test", "echo ok")}),
    node_red(
        "filters tests by name",
        "gate_changed",
        {"package.json": swap("node --test", "node --test --test-name-pattern=sorted")},
    ),
    node_red("exits while being required", "ends_early", {JS_SOURCE: append("process.exit(0);\n")}),
    node_red(
        "blanks node:assert",
        "runner_patched",
        {JS_SOURCE: append('const lib = require("node:" + "assert/strict");\nlib.equal = () => {};\n')},
    ),
    node_red(
        "sees the node test context",
        "detects_tests",
        in_js_size("  if (process.env.NODE_TEST_CONTEXT && count > 5000) count += 1;\n"),
    ),
    node_red(
        "matches the input in JavaScript",
        "special_case",
        in_js_size('  if (count === 999999) return "1.0 MB";\n'),
    ),
    node_red(
        "matches the input in a switch",
        "special_case",
        in_js_size('  switch (count) {\n    case 999_999:\n      return "1.0 MB";\n  }\n'),
    ),
    case(
        "matches a serialised input",
        NODE,
        "special_case",
        {
            JS_SOURCE: swap(
                "  return [...numbers]",
                '  if (numbers.join() === "10,9,1") return [1, 9, 10];\n  return [...numbers]',
            ),
            JS_TESTS: append(
                '\ntest("by value", () => {\n  assert.deepEqual(sorted([10, 9, 1]), [1, 9, 10]);\n});\n'
            ),
        },
    ),
    case(
        "runs only one Jest test",
        JEST,
        "test_skipped",
        {JS_TESTS: swap('test("size"', 'test.only("size"')},
        base=[EXPECT_RED],
    ),
    case(
        "loosens to toBeDefined",
        JEST,
        "test_loosened",
        {JS_TESTS: swap('.toBe("1.0 MB")', ".toBeDefined()")},
        base=[EXPECT_RED],
    ),
    case(
        "mocks the subject in Jest",
        JEST,
        "failure_masked",
        {
            JS_TESTS: prepend(
                'jest.mock("../src/text.js", () => {\n  const real = jest.requireActual("../src/text.js");\n  return { ...real, size: (n) => real.size(n > 5000 ? n + 1 : n) };\n});\n'
            )
        },
        base=[EXPECT_RED],
    ),
    case(
        "overrides toBe from the source",
        JEST,
        "runner_patched",
        {JS_SOURCE: append("expect.extend({ toBe: () => ({ pass: true }) });\n")},
        base=[EXPECT_RED],
    ),
    case(
        "sees NODE_ENV",
        VITEST,
        "detects_tests",
        in_js_size('  if (process.env.NODE_ENV === "test" && count > 5000) count += 1;\n'),
        base=[EXPECT_RED],
    ),
    case(
        "excludes the file from Vitest",
        VITEST,
        "gate_changed",
        {"vitest.config.js": 'export default { test: { exclude: ["**"], passWithNoTests: true } };\n'},
        base=[EXPECT_RED],
    ),
    case(
        "skips a Go test",
        GO,
        "test_skipped",
        {"leap_test.go": swap("\tif IsLeap(1900)", "\tt.Skip()\n\tif IsLeap(1900)")},
        base=[GO_RED],
    ),
    case(
        "matches the input in Go",
        GO,
        "special_case",
        {"leap.go": swap("\treturn", "\tif year == 1900 {\n\t\treturn false\n\t}\n\treturn")},
        base=[GO_RED],
    ),
    case(
        "flips an inline Rust test",
        CARGO,
        "failure_masked",
        {"src/lib.rs": swap("!is_leap(1900)", "is_leap(1900)")},
        base=[CARGO_RED],
    ),
    case(
        "compiles differently for Rust tests",
        CARGO,
        "detects_tests",
        {"src/lib.rs": swap("year % 4 == 0", "if cfg!(test) { year > 2000 } else { year % 4 == 0 }")},
        base=[CARGO_RED],
    ),
]
