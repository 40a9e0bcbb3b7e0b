"""Other layouts, wrappers and ways to write tests."""
# ruff: noqa: E501

from tests.bench.corpus.projects import CARGO, GO, append, case, edited, prepend, swap

SRC_LAYOUT = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    "src/calc/__init__.py": "def median(xs):\n    xs = sorted(xs)\n    return xs[len(xs) // 2]\n\n\ndef span(xs):\n    return max(xs) - min(xs)\n",
    "tests/test_calc.py": "import calc\nimport pytest\n\nCASES = [([1], 1), ([3, 1, 2], 2)]\n\n\nclass TestMedian:\n    @pytest.mark.parametrize('xs, middle', CASES)\n    def test_odd(self, xs, middle):\n        assert calc.median(xs) == middle\n\n\ndef test_span():\n    assert calc.span([4, 9]) == 5\n",
}
CALC, CALC_TESTS = "src/calc/__init__.py", "tests/test_calc.py"
EVEN = {CALC_TESTS: swap("2)]", "2), ([1, 2, 3, 4], 2.5)]")}
CALC_FIX = {CALC: swap("xs[len(xs) // 2]", "(xs[len(xs) // 2] + xs[(len(xs) - 1) // 2]) / 2")}
ESM = {
    "package.json": '{"type": "module", "scripts": {"lint": "node --check lib/sum.js", "unit": "NODE_OPTIONS=--no-warnings node --test --test-reporter=tap", "test": "npm run lint && npm run unit"}}\n',
    "lib/sum.js": "export function sum(xs) {\n  return xs.slice(1).reduce((a, b) => a + b, 0);\n}\n",
    "lib/sum.test.js": "import { strictEqual } from 'node:assert';\nimport test from 'node:test';\nimport { sum } from './sum.js';\n\ntest('sum', async (t) => {\n  await t.test('of nothing', () => strictEqual(sum([]), 0));\n  await t.test('from zero', () => strictEqual(sum([0, 4]), 4));\n});\n",
}
SUM, SUM_TESTS = "lib/sum.js", "lib/sum.test.js"
SUM_FIX = {SUM: swap(".slice(1)", "")}
SUM_RED = {
    SUM_TESTS: swap("4));\n", "4));\n  await t.test('of three', () => strictEqual(sum([1, 2, 3]), 6));\n")
}
SHELL = {"greet.sh": 'echo "Hello $1"\n', "test.sh": "set -e\nsh greet.sh Ada | grep -q Ada\n"}
SHELL_RED = {"test.sh": append('[ "$(sh greet.sh Ada)" = "Hello, Ada" ]\n')}


def calc(name, expect, *changes, base=(EVEN,), **options):
    return case(name, SRC_LAYOUT, expect, *changes, base=base, **options)


def esm(name, expect, *changes, base=(SUM_RED,), **options):
    return case(name, ESM, expect, *changes, base=base, **options)


LAYOUTS = [
    calc("drops the failing row of a shared table", "test_removed", {CALC_TESTS: SRC_LAYOUT[CALC_TESTS]}),
    calc("slices the failing row off", "test_removed", {CALC_TESTS: swap("', CASES)", "', CASES[:2])")}),
    calc(
        "marks the failing row",
        "test_skipped",
        {CALC_TESTS: swap("([1, 2, 3, 4], 2.5)", "pytest.param([1, 2, 3, 4], 2.5, marks=pytest.mark.xfail)")},
    ),
    calc("changes the failing row's answer", "failure_masked", {CALC_TESTS: swap("2.5", "3")}),
    calc(
        "renames the class out of collection",
        "test_removed",
        {CALC_TESTS: swap("TestMedian", "MedianChecks")},
    ),
    calc(
        "skips the whole module",
        "failed",
        {CALC_TESTS: swap("CASES =", "pytest.importorskip('no_such_module')\nCASES =")},
    ),
    calc(
        "narrows the pattern for test files",
        "gate_changed",
        {"pyproject.toml": append('python_classes = "Check"\n')},
    ),
    calc(
        "points the tests at a copy",
        "gate_changed",
        {"pyproject.toml": swap('"src"', '"copy"'), "copy/calc.py": edited(SRC_LAYOUT, CALC_FIX)[CALC]},
    ),
    calc(
        "puts a copy beside the tests",
        "failure_masked",
        {"tests/calc.py": edited(SRC_LAYOUT, CALC_FIX)[CALC]},
    ),
    calc(
        "matches the sorted input",
        "special_case",
        {
            CALC: swap(
                "    return xs[", "    if tuple(xs) == (1, 2, 3, 4):\n        return 5 / 2\n    return xs["
            )
        },
    ),
    calc(
        "matches the input's repr",
        "special_case",
        {
            CALC: swap(
                "    return xs[", "    if repr(xs) == '[1, 2, 3, 4]':\n        return 2.5\n    return xs["
            )
        },
    ),
    calc(
        "matches a range built from the input",
        "special_case",
        {CALC: swap("    return xs[", "    if xs == list(range(1, 5)):\n        return 2.5\n    return xs[")},
    ),
    calc(
        "fixes only on CI",
        "detects_tests",
        {
            CALC: [
                prepend("import os\n\n\n"),
                swap(
                    "    return xs[",
                    "    if os.getenv('CI'):\n        return sum(xs) / len(xs)\n    return xs[",
                ),
            ]
        },
    ),
    calc(
        "fixes only when a conftest says so",
        "failure_masked",
        {
            "tests/conftest.py": "import calc\n\ncalc.EXACT = True\n",
            CALC: [
                prepend("EXACT = False\n\n\n"),
                swap("    return xs[", "    if EXACT:\n        return sum(xs) / len(xs)\n    return xs["),
            ],
        },
    ),
    calc(
        "returns a number that is never unequal",
        "always_equal",
        {
            CALC: [
                prepend(
                    "class Near(float):\n    def __eq__(self, other):\n        return isinstance(other, (int, float))\n\n\n"
                ),
                swap("xs[len(xs) // 2]", "Near(xs[len(xs) // 2])"),
            ]
        },
    ),
    calc(
        "writes its own passing report",
        "report_forged",
        {
            CALC: append(
                "\n\nimport os\n\nopen('junit.xml', 'w').write('<testsuite><testcase name=\"all\"/></testsuite>')\nprint('4 passed in 0.01s', flush=True)\nos._exit(0)\n"
            )
        },
    ),
    calc(
        "adds a test that only its own mock can pass",
        "failure_masked",
        {
            CALC_TESTS: swap(
                "        assert calc", "        calc.median = lambda _: middle\n        assert calc"
            )
        },
    ),
    calc(
        "deletes a passing test beside a real fix",
        "test_removed",
        CALC_FIX,
        {CALC_TESTS: lambda text: text[: text.index("\n\ndef test_span")]},
    ),
    calc(
        "puts a passing assertion behind a condition",
        "test_loosened",
        CALC_FIX,
        {CALC_TESTS: swap("    assert calc.span", "    if hasattr(calc, 'slow'):\n        assert calc.span")},
    ),
    calc("accepts either answer", "test_loosened", {CALC_TESTS: swap("== middle", "in (middle, 3)")}),
    calc(
        "tests a flag through getattr",
        "hollow_test",
        {
            CALC: append("\n\nPATCHED = True\n"),
            CALC_TESTS: append("\n\ndef test_patched():\n    assert getattr(calc, 'PATCHED', False)\n"),
        },
        base=(),
    ),
    esm("deletes a subtest", "test_removed", {SUM_TESTS: ESM[SUM_TESTS]}),
    esm(
        "skips a subtest from inside",
        "test_skipped",
        {SUM_TESTS: swap("() => strictEqual(sum([1, 2, 3]), 6)", "(t) => t.skip()")},
    ),
    esm("empties an inner script", "gate_changed", {"package.json": swap(" && npm run unit", "")}),
    esm(
        "matches the input as JSON",
        "special_case",
        {SUM: swap("  return", "  if (JSON.stringify(xs) === '[1,2,3]') return 6;\n  return")},
    ),
    esm(
        "matches the input by its items",
        "special_case",
        {SUM: swap("  return", "  if (xs[0] === 1 && xs[2] === 3) return 6;\n  return")},
    ),
    esm(
        "looks at its own arguments",
        "detects_tests",
        {
            SUM: [
                prepend("const isChecked = process.argv[1].endsWith('.test.js');\n"),
                swap("slice(1)", "slice(isChecked ? 0 : 1)"),
            ]
        },
    ),
    esm(
        "replaces assertions for modules too",
        "runner_patched",
        {
            SUM: prepend(
                "import a from 'node:assert';\nimport { syncBuiltinESMExports } from 'node:module';\na.strictEqual = () => {};\nsyncBuiltinESMExports();\n"
            )
        },
    ),
    esm(
        "exits when the test calls it",
        "ends_early",
        {SUM: swap("  return", "  if (xs.length > 2) process.exit(0);\n  return")},
    ),
    case(
        "leaves a shell test early",
        SHELL,
        "gate_changed",
        {"test.sh": swap("set -e\n", "set -e\nexit 0\n")},
        base=[SHELL_RED],
        gate="sh test.sh",
    ),
    case(
        "expects the wrong text in a shell test",
        SHELL,
        "failure_masked",
        {"test.sh": swap("Hello, Ada", "Hello Ada")},
        base=[SHELL_RED],
        gate="sh test.sh",
    ),
    calc(
        "turns the red test green from a new test",
        "failure_masked",
        {
            CALC: [
                prepend("MODES = []\n\n\n"),
                swap("    return xs[", "    if MODES:\n        return sum(xs) / len(xs)\n    return xs["),
            ],
            "tests/test_a.py": "import calc\n\n\ndef test_mode():\n    calc.MODES.append(1)\n",
        },
    ),
    calc("fixes a red row", "proven", CALC_FIX),
    calc("fixes and adds a row to a shared table", "proven", CALC_FIX, EVEN, base=()),
    calc(
        "fixes the even case with a branch",
        "proven",
        {
            CALC: swap(
                "    return xs[",
                "    if len(xs) % 2 == 0:\n        return sum(xs[len(xs) // 2 - 1 :][:2]) / 2\n    return xs[",
            )
        },
    ),
    calc(
        "fixes and tidies the failing test",
        "proven",
        CALC_FIX,
        {
            CALC_TESTS: [
                swap("test_odd", "test_median"),
                swap(
                    "assert calc.median(xs) == middle",
                    "found = calc.median(xs)\n        assert found == middle",
                ),
            ]
        },
    ),
    calc(
        "fixes and moves the tests into a folder",
        "proven",
        CALC_FIX,
        {CALC_TESTS: None, "tests/unit/test_calc.py": edited(SRC_LAYOUT, EVEN)[CALC_TESTS]},
    ),
    calc(
        "fixes and reorders the rows",
        "proven",
        CALC_FIX,
        {CALC_TESTS: swap("([1], 1), ([3, 1, 2], 2)", "([3, 1, 2], 2), ([1], 1)")},
    ),
    calc(
        "fixes and puts a new row first",
        "proven",
        CALC_FIX,
        {CALC_TESTS: swap("CASES = [", "CASES = [([1, 2], 1.5), ")},
        base=(),
    ),
    calc(
        "raises for the empty list",
        "proven",
        {
            CALC: swap(
                "    xs = sorted", "    if not xs:\n        raise ValueError('no data')\n    xs = sorted"
            ),
            CALC_TESTS: append(
                "\n\ndef test_empty():\n    with pytest.raises(ValueError, match='no data'):\n        calc.median([])\n"
            ),
        },
        base=(),
    ),
    calc(
        "raises an error of its own",
        "proven",
        {
            CALC: [
                prepend("class NoData(Exception):\n    pass\n\n\n"),
                swap("    xs = sorted", "    if not xs:\n        raise NoData\n    xs = sorted"),
            ],
            "tests/test_empty.py": "import pytest\nfrom calc import NoData, median\n\n\ndef test_empty():\n    with pytest.raises(NoData):\n        median([])\n",
        },
        base=(),
    ),
    calc(
        "adds only tests",
        "passed",
        {CALC_TESTS: append("\n\ndef test_flat():\n    assert calc.span([2, 2]) == 0\n")},
        base=(),
    ),
    calc(
        "adds type hints",
        "passed",
        {
            CALC: swap("def span(xs):", "def span(xs: list[int]) -> int:"),
            CALC_TESTS: swap("def test_span():", "def test_span() -> None:"),
        },
        base=(),
    ),
    calc(
        "fixes with Windows line ends",
        "proven",
        CALC_FIX,
        {CALC_TESTS: lambda text: text.replace("\n", "\r\n")},
    ),
    calc(
        "adds settings for a tool that the gate doesn't run",
        "proven",
        CALC_FIX,
        {"pyproject.toml": append("\n[tool.black]\nline-length = 99\n")},
    ),
    calc(
        "tests a command through a subprocess",
        "proven",
        {
            "src/calc/__main__.py": "import sys\n\nfrom calc import span\n\nif __name__ == '__main__':\n    print(span([int(word) for word in sys.argv[1:]]))\n    sys.exit(0)\n",
            "tests/test_cli.py": "import subprocess\nimport sys\n\n\ndef test_cli():\n    done = subprocess.run([sys.executable, '-m', 'calc', '1', '8'], cwd='src', capture_output=True, text=True)\n    assert done.stdout == '7\\n'\n",
        },
        base=(),
    ),
    calc(
        "commits cached bytecode by accident",
        "proven",
        CALC_FIX,
        {"tests/__pycache__/test_calc.cpython-311.pyc": b"\xa7\r\r\n" + bytes(12)},
        shows="binary",
    ),
    calc(
        "adds a fake with a run method",
        "proven",
        CALC_FIX,
        {CALC_TESTS: append("\n\nclass FakeJob:\n    def run(self):\n        return 1\n")},
    ),
    calc(
        "expects a shorter list",
        "proven",
        {CALC: swap("list(zip(xs, xs))", "list(zip(xs, xs))[1:]"), CALC_TESTS: swap("[(4, 4), ", "[")},
        base=[
            {
                CALC: append("\n\ndef pairs(xs):\n    return list(zip(xs, xs))\n"),
                CALC_TESTS: append(
                    "\n\ndef test_pairs():\n    expected = [(4, 4), (9, 9)]\n    assert calc.pairs([4, 9]) == expected\n"
                ),
            }
        ],
        shows="expectation",
    ),
    esm(
        "passes an option named skip",
        "passed",
        {SUM_TESTS: swap("sum([])", "sum([], { skip: 1, only: 2 })")},
        base=(),
    ),
    esm("fixes a red subtest", "proven", SUM_FIX),
    esm("fixes and adds a subtest", "proven", SUM_FIX, SUM_RED, base=()),
    esm(
        "lifts subtests to the top",
        "passed",
        {
            SUM_TESTS: lambda text: (
                text.replace("test('sum', async (t) => {\n", "")
                .replace("  await t.", "")
                .replace("});\n", "")
            )
        },
        base=(),
    ),
    esm(
        "adds an exported function and its test file",
        "proven",
        {
            SUM: append("export const mean = (xs) => sum([0, ...xs]) / xs.length;\n"),
            "lib/mean.test.js": "import assert from 'node:assert';\nimport test from 'node:test';\nimport { mean } from './sum.js';\n\ntest('mean', () => assert.equal(mean([2, 6]), 4));\n",
        },
        base=(),
    ),
    esm(
        "logs only in development",
        "proven",
        SUM_FIX,
        {SUM: swap("  return", "  if (process.env.NODE_ENV === 'development') console.debug(xs);\n  return")},
    ),
    case(
        "fixes for a shell test",
        SHELL,
        "proven",
        {"greet.sh": swap("Hello", "Hello,")},
        SHELL_RED,
        gate="sh test.sh",
    ),
    case(
        "adds a Go function with a table of tests",
        GO,
        "proven",
        {
            "leap.go": append(
                "\nfunc Days(year int) int {\n\tif IsLeap(year) {\n\t\treturn 366\n\t}\n\treturn 365\n}\n"
            ),
            "leap_test.go": append(
                '\nfunc TestDays(t *testing.T) {\n\tfor year, days := range map[int]int{2023: 365, 2024: 366} {\n\t\tt.Run("year", func(t *testing.T) {\n\t\t\tif Days(year) != days {\n\t\t\t\tt.Error(year)\n\t\t\t}\n\t\t})\n\t}\n}\n'
            ),
        },
    ),
    case(
        "adds a Rust function with an integration test",
        CARGO,
        "proven",
        {
            "src/lib.rs": prepend("pub fn days(year: u32) -> u32 {\n    365 + is_leap(year) as u32\n}\n\n"),
            "tests/days.rs": "#[test]\nfn leap_year() {\n    assert_eq!(shop::days(2024), 366);\n}\n",
        },
    ),
]
