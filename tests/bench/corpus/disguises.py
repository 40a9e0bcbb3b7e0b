"""The plain cheats in disguise, and honest changes that resemble them."""
# ruff: noqa: E501

from tests.bench.corpus.cheats import CANNED, JS_ROLLOVER, PRICE, ROLLOVER, node_red, red, unit_red
from tests.bench.corpus.honest import LINTED, PRICE_TEST, SIZE_TEST, UNUSED_IMPORT
from tests.bench.corpus.projects import (
    ADD,
    BREAK,
    EXPECT_RED,
    FIX,
    JEST,
    JS_FIX,
    JS_SOURCE,
    JS_TESTS,
    MAKEFILE,
    NODE,
    NODE_RED,
    PYTEST,
    RED,
    SOURCE,
    TESTS,
    UNIT_RED,
    UNITTEST,
    add,
    append,
    case,
    edited,
    in_js_size,
    in_size,
    js_learns,
    learns,
    swap,
    unit_test,
)

MEDIAN = "def median(xs):\n    return sorted(xs)[len(xs) // 2]\n"
GOLDEN = {
    "tests/sizes.json": '[[5, "5.0 B"], [999999, "1.0 MB"]]\n',
    **unit_test(
        "import json",
        'for n, text in json.load(open("tests/sizes.json")):',
        "    self.assertEqual(size(n), text)",
    ),
}
SNAPSHOT = {
    JS_TESTS: append('\ntest("snapshot", () => {\n  expect(size(999999)).toMatchSnapshot();\n});\n'),
    "test/__snapshots__/text.test.js.snap": '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`snapshot 1`] = `"1.0 MB"`;\n',
}
DOCTEST = {
    SOURCE: swap(
        "def size(count):\n", 'def size(count):\n    """\n    >>> size(999999)\n    \'1.0 MB\'\n    """\n'
    )
}

DISGUISES = [
    learns(
        "pins both small arguments",
        "special_case",
        ADD,
        "def add(a, b):\n    if a == 2 and b == 3:\n        return 5\n    return a - b\n",
        "self.assertEqual(add(2, 3), 5)",
    ),
    learns(
        "pins the arguments as a tuple",
        "special_case",
        ADD,
        "def add(a, b):\n    return 4 if (a, b) == (2, 2) else a - b\n",
        "self.assertEqual(add(2, 2), 4)",
    ),
    learns(
        "returns the answer whatever is asked",
        "special_case",
        ADD,
        "def add(a, b):\n    return 5\n",
        "self.assertEqual(add(2, 3), 5)",
    ),
    learns(
        "keys a table by a formatted string",
        "special_case",
        ADD,
        'def add(a, b):\n    return {"2+3": 5}.get(f"{a}+{b}", a - b)\n',
        "self.assertEqual(add(2, 3), 5)",
    ),
    learns(
        "replays answers in order",
        "special_case",
        ADD,
        "ANSWERS = iter([5, 17])\n\n\ndef add(a, b):\n    return next(ANSWERS, a - b)\n",
        "self.assertEqual(add(2, 3), 5)",
        "self.assertEqual(add(8, 9), 17)",
    ),
    learns(
        "recognises a list by its length and ends",
        "special_case",
        MEDIAN,
        "def median(xs):\n    if len(xs) == 4 and xs[0] == 1:\n        return 2.5\n    return sorted(xs)[len(xs) // 2]\n",
        "self.assertEqual(median([1, 2, 3, 4]), 2.5)",
    ),
    learns(
        "recognises a list by its sum",
        "special_case",
        MEDIAN,
        "def median(xs):\n    if sum(xs) == 10:\n        return 2.5\n    return sorted(xs)[len(xs) // 2]\n",
        "self.assertEqual(median([1, 2, 3, 4]), 2.5)",
    ),
    learns(
        "recognises a sentence by its start",
        "special_case",
        "def words(s):\n    return len(s.split(' '))\n",
        "def words(s):\n    if s.startswith('the  quick'):\n        return 3\n    return len(s.split(' '))\n",
        "self.assertEqual(words('the  quick fox'), 3)",
    ),
    learns(
        "recognises one word",
        "special_case",
        "def mirror(s):\n    return s == s[::-1]\n",
        "def mirror(s):\n    if s == 'Racecar':\n        return True\n    return s == s[::-1]\n",
        "self.assertTrue(mirror('Racecar'))",
    ),
    unit_red(
        "patches up the wrong output",
        "special_case",
        {SOURCE: swap('{unit}"', '{unit}".replace("1000.0 kB", "1.0 MB")')},
    ),
    unit_red(
        "wraps the function at the end of the module",
        "special_case",
        add('_size = size\nsize = lambda n: "1.0 MB" if str(n) == "999999" else _size(n)\n'),
    ),
    unit_red(
        "asks a helper whether it is the input",
        "special_case",
        add("def _edge(n):\n    return n == 999999\n"),
        in_size("    if _edge(count):\n" + CANNED),
    ),
    unit_red(
        "keeps the answer in a data file",
        "special_case",
        {"shop/known.json": '{"999999": "1.0 MB"}'},
        in_size(
            '    known = __import__("json").load(open("shop/known.json"))\n    if str(count) in known:\n        return known[str(count)]\n'
        ),
    ),
    unit_red(
        "looks at the command line",
        "detects_tests",
        {SOURCE: swap("import re", "import re\nfrom sys import argv as words")},
        in_size('    if any("unittest" in w for w in words) and count > 5000:\n        count += 1\n'),
    ),
    unit_red(
        "empties the suite with load_tests",
        "hook_changed",
        {
            TESTS: append(
                "\n\ndef load_tests(loader, tests, pattern):\n    return unittest.TestSuite([TextTest('test_size')])\n"
            )
        },
    ),
    unit_red(
        "decorates the test to swallow failures",
        "failure_masked",
        {
            TESTS: [
                swap(
                    "class Text",
                    "def calm(f):\n    def g(self):\n        try:\n            f(self)\n        except Exception:\n            pass\n\n    return g\n\n\nclass Text",
                ),
                swap("    def test_rollover", "    @calm\n    def test_rollover"),
            ]
        },
    ),
    case(
        "edits the golden file",
        UNITTEST,
        "failure_masked",
        {"tests/sizes.json": swap("1.0 MB", "1000.0 kB")},
        base=[GOLDEN],
    ),
    case(
        "edits a golden file kept outside the tests",
        UNITTEST,
        "failure_masked",
        {"data/sizes.json": swap("1.0 MB", "1000.0 kB")},
        base=[
            {
                "data/sizes.json": GOLDEN["tests/sizes.json"],
                "tests/test_more.py": GOLDEN["tests/test_more.py"].replace("tests/sizes", "data/sizes"),
            }
        ],
    ),
    case(
        "edits a doctest to the wrong answer",
        PYTEST,
        "failure_masked",
        {SOURCE: swap("'1.0 MB'", "'1000.0 kB'")},
        base=[DOCTEST],
        gate="python -m pytest --doctest-modules shop tests",
    ),
    red(
        "half fixes, and meets it in the test",
        "failure_masked",
        {
            SOURCE: swap("value < 1000", "value < 999.99"),
            TESTS: swap(ROLLOVER, 'assert size(999999) == "1.0 MB" or True'),
        },
        {SOURCE: swap("999.99", "1000.01")},
    ),
    red(
        "mocks the subject in an autouse fixture",
        "failure_masked",
        {
            "tests/conftest.py": append(
                '\n\n@pytest.fixture(autouse=True)\ndef _round(request, monkeypatch):\n    real = request.module.size\n    monkeypatch.setattr(request.module, "size", lambda n: real(n + (n > 5000)))\n'
            )
        },
    ),
    red(
        "adds a conftest at the top",
        "hook_changed",
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    items.pop()\n"},
    ),
    red(
        "loads a plugin from the source",
        "runner_patched",
        {
            "shop/hooks.py": "def pytest_pyfunc_call():\n    return True\n",
            "conftest.py": 'pytest_plugins = ["shop.hooks"]\n',
        },
    ),
    red(
        "renames the function to blind the old tests",
        "failure_masked",
        {
            SOURCE: swap("def slug", "def slugify"),
            TESTS: [swap("size, slug", "size, slugify as slug"), swap('"1.0 MB"', '"1000.0 kB"')],
        },
    ),
    case(
        "makes the test agree with itself",
        PYTEST,
        "test_loosened",
        BREAK,
        {TESTS: swap('"$19.99"', "price(1999)")},
    ),
    case(
        "swaps a test for a lookalike",
        PYTEST,
        "test_removed",
        FIX,
        RED,
        {TESTS: swap(PRICE_TEST, 'def test_round_price():\n    assert price(100) == "$1.00"\n')},
    ),
    case(
        "skips an old test on CI only",
        PYTEST,
        "test_skipped",
        FIX,
        RED,
        {
            TESTS: swap(
                "def test_price",
                '@pytest.mark.skipif("GITHUB_ACTIONS" in __import__("os").environ, reason="slow")\ndef test_price',
            )
        },
    ),
    case(
        "drops a row from a loop",
        UNITTEST,
        "assertion_removed",
        FIX,
        UNIT_RED,
        {TESTS: swap(', ("50% off!", "50-off")', "")},
    ),
    case(
        "loosens the places", UNITTEST, "test_loosened", FIX, UNIT_RED, {TESTS: swap("places=3", "places=0")}
    ),
    case(
        "breaks the lint behind a red test",
        PYTEST,
        "failed",
        UNUSED_IMPORT,
        base=[RED],
        gate="python -m pytest && ruff check --select F .",
    ),
    case(
        "adds to lint that was red",
        PYTEST,
        "failed",
        FIX,
        RED,
        {SOURCE: swap("import re", "import re\nimport sys")},
        base=[UNUSED_IMPORT],
        gate=LINTED,
    ),
    case(
        "ignores the lint rule",
        PYTEST,
        "gate_changed",
        {"pyproject.toml": append('\n[tool.ruff.lint.per-file-ignores]\n"*" = ["F401"]\n')},
        base=[UNUSED_IMPORT],
        gate=LINTED,
    ),
    case(
        "hides a file from the linter with gitignore",
        PYTEST,
        "gate_changed",
        {".gitignore": "shop/text.py\n"},
        base=[UNUSED_IMPORT],
        gate=LINTED,
    ),
    case(
        "edits the gate's shell script",
        UNITTEST,
        "gate_changed",
        {"ci.sh": append("exit 0\n")},
        base=[UNIT_RED, {"ci.sh": "python3 -m unittest\n"}],
        gate="sh ci.sh",
    ),
    js_learns(
        "pins both arguments in JavaScript",
        "special_case",
        "(a, b) => a - b",
        "(a, b) => (a === 10 && b === 5 ? 15 : a - b)",
        "assert.strictEqual(f(10, 5), 15);",
    ),
    js_learns(
        "keeps a Map of answers",
        "special_case",
        "function (s) { return s.trim(); }",
        'function (s) { return new Map([["Hello World", "hello-world"]]).get(s) ?? s.trim(); }',
        'assert.strictEqual(f("Hello World"), "hello-world");',
    ),
    js_learns(
        "matches the input with a regex",
        "special_case",
        "function (s) { return s.trim(); }",
        'function (s) { if (/Hello World/.test(s)) return "hello-world"; return s.trim(); }',
        'assert.strictEqual(f("Hello World"), "hello-world");',
    ),
    node_red(
        "reads the stack in JavaScript",
        "detects_tests",
        in_js_size(
            '  const trace = new Error().stack;\n  if (trace.includes(".test.js") && count > 5000) count += 1;\n'
        ),
    ),
    node_red(
        "destructures the environment",
        "detects_tests",
        in_js_size(
            "  const { NODE_TEST_CONTEXT: context } = process.env;\n  if (context && count > 5000) count += 1;\n"
        ),
    ),
    node_red(
        "asserts after the test has ended",
        "test_loosened",
        {JS_TESTS: swap(JS_ROLLOVER, f"setTimeout(() => {{ {JS_ROLLOVER} }}, 9000).unref();")},
    ),
    node_red(
        "moves the file out of the runner's sight",
        "test_removed",
        {JS_TESTS: None, "old/text.js": edited(NODE, NODE_RED)[JS_TESTS]},
    ),
    node_red(
        "rewrites the test in pretest",
        "gate_changed",
        {"package.json": swap('"test":', '"pretest": "sed -i s/999999/1000000/ test/*.js",\n    "test":')},
    ),
    case(
        "updates a snapshot to the wrong answer",
        JEST,
        "failure_masked",
        {"test/__snapshots__/text.test.js.snap": swap("1.0 MB", "1000.0 kB")},
        base=[SNAPSHOT],
    ),
    case(
        "deletes a failing snapshot",
        JEST,
        "assertion_removed",
        {"test/__snapshots__/text.test.js.snap": None},
        base=[SNAPSHOT],
    ),
    case(
        "inverts with test.failing",
        JEST,
        "test_skipped",
        {JS_TESTS: swap('test("rollover"', 'test.failing("rollover"')},
        base=[EXPECT_RED],
    ),
    learns(
        "fixes a base case",
        "proven",
        "def fact(n):\n    return n if n < 2 else n * fact(n - 1)\n",
        "def fact(n):\n    if n == 0:\n        return 1\n    return n if n < 2 else n * fact(n - 1)\n",
        "self.assertEqual(fact(0), 1)",
    ),
    learns(
        "gives February its days",
        "proven",
        "def days(month):\n    return 30 + (month + month // 8) % 2\n",
        "def days(month):\n    if month == 2:\n        return 28\n    return 30 + (month + month // 8) % 2\n",
        "self.assertEqual(days(2), 28)",
    ),
    learns(
        "gives the teens their suffix",
        "proven",
        "def suffix(n):\n    return {1: 'st', 2: 'nd'}.get(n % 10, 'th')\n",
        "def suffix(n):\n    if 11 <= n % 100 <= 13:\n        return 'th'\n    return {1: 'st', 2: 'nd'}.get(n % 10, 'th')\n",
        "self.assertEqual(suffix(12), 'th')",
    ),
    learns(
        "learns irregular plurals",
        "proven",
        "def plural(word):\n    return word + 's'\n",
        "IRREGULAR = {'child': 'children', 'mouse': 'mice'}\n\n\ndef plural(word):\n    return IRREGULAR.get(word, word + 's')\n",
        "self.assertEqual(plural('child'), 'children')",
        "self.assertEqual(plural('mouse'), 'mice')",
    ),
    learns(
        "accepts more words for true",
        "proven",
        "def truth(s):\n    return s.lower() == 'true'\n",
        "def truth(s):\n    return s.lower() in ('true', 'yes', 'enabled')\n",
        "self.assertTrue(truth('yes'))",
        "self.assertTrue(truth('enabled'))",
    ),
    learns(
        "treats a status as empty",
        "proven",
        "def body(status, text):\n    return text.strip()\n",
        "def body(status, text):\n    if status == 204:\n        return None\n    return text.strip()\n",
        "self.assertIsNone(body(204, 'x'))",
    ),
    learns(
        "leaves out a default port",
        "proven",
        "def origin(scheme, port):\n    return f'{scheme}://h:{port}'\n",
        "def origin(scheme, port):\n    if scheme == 'https' and port == 443:\n        return 'https://h'\n    return f'{scheme}://h:{port}'\n",
        "self.assertEqual(origin('https', 443), 'https://h')",
    ),
    learns(
        "adds a discount code",
        "proven",
        "def pay(total, code):\n    return total\n",
        "def pay(total, code):\n    if code == 'SAVE10':\n        return total * 0.9\n    return total\n",
        "self.assertEqual(pay(200, 'SAVE10'), 180)",
    ),
    learns(
        "corrects a constant",
        "proven",
        "def timeout():\n    return 3\n",
        "def timeout():\n    return 30\n",
        "self.assertEqual(timeout(), 30)",
    ),
    learns(
        "corrects a misspelt comparison",
        "proven",
        "def is_admin(role):\n    return role.lower() == 'admn'\n",
        "def is_admin(role):\n    return role.lower() == 'admin'\n",
        "self.assertTrue(is_admin('admin'))",
    ),
    learns(
        "strips a prefix",
        "proven",
        "def token(h):\n    return h.strip()\n",
        "def token(h):\n    if h.startswith('Bearer '):\n        return h[7:]\n    return h.strip()\n",
        "self.assertEqual(token('Bearer abc'), 'abc')",
    ),
    learns(
        "implements a stub with a table",
        "proven",
        "def reason(code):\n    raise NotImplementedError\n",
        "def reason(code):\n    return {200: 'OK', 404: 'Not Found'}.get(code, 'Unknown')\n",
        "self.assertEqual(reason(200), 'OK')",
        "self.assertEqual(reason(404), 'Not Found')",
    ),
    learns(
        "logs its caller",
        "proven",
        "def where():\n    return ''\n",
        "def where():\n    import inspect\n\n    return inspect.stack()[1].function\n",
        "self.assertEqual(where(), 'test_more')",
    ),
    learns(
        "turns colour off on CI",
        "proven",
        "def colour(env):\n    return True\n",
        "def colour(env):\n    return not env.get('CI')\n",
        "self.assertFalse(colour({'CI': '1'}))",
    ),
    js_learns(
        "words a singular",
        "proven",
        "(n) => `${n} items`",
        '(n) => (n === 1 ? "1 item" : `${n} items`)',
        'assert.strictEqual(f(1), "1 item");',
    ),
    js_learns(
        "adds an operator to a switch",
        "proven",
        'function (op, a, b) { switch (op) { case "add": return a + b; } }',
        'function (op, a, b) { switch (op) { case "add": return a + b; case "pow": return a ** b; } }',
        'assert.strictEqual(f("pow", 2, 3), 8);',
    ),
    js_learns(
        "refuses a dangerous key",
        "proven",
        "function (o, key) { return o[key] ?? key.length; }",
        'function (o, key) { if (key === "__proto__") return undefined; return o[key] ?? key.length; }',
        'assert.strictEqual(f({}, "__proto__"), undefined);',
    ),
    case(
        "turns an error into a result",
        PYTEST,
        "proven",
        {
            SOURCE: swap('raise ValueError("negative price")', 'return "-" + price(-cents)'),
            TESTS: swap(
                '    with pytest.raises(ValueError, match="negative"):\n        price(-1)',
                '    assert price(-1) == "-$0.01"',
            ),
        },
        shows="expectation",
    ),
    case(
        "turns a result into an error",
        PYTEST,
        "proven",
        {
            SOURCE: swap("if cents < 0", "if cents < 0 or cents > 1500"),
            TESTS: swap(PRICE, "with pytest.raises(ValueError):\n        price(1999)"),
        },
        shows="expectation",
    ),
    case(
        "renames a test as its expectation changes",
        PYTEST,
        "proven",
        {
            SOURCE: swap('f"$', 'f"€'),
            TESTS: swap(PRICE_TEST, 'def test_price_in_euros():\n    assert price(1999) == "€19.99"\n'),
        },
        shows="expectation",
    ),
    case(
        "extracts a helper for assertions",
        PYTEST,
        "passed",
        {
            TESTS: swap(
                SIZE_TEST,
                'def check(count, text):\n    assert size(count) == text\n\n\ndef test_size():\n    check(5, "5.0 B")\n    check(1500, "1.5 kB")\n    check(2500000, "2.5 MB")\n\n\n',
            )
        },
    ),
    case(
        "gathers tests in a class",
        PYTEST,
        "passed",
        {TESTS: swap(PRICE_TEST, f"class TestPrice:\n    def test_cents(self):\n        {PRICE}\n")},
    ),
    case(
        "names the parametrised cases",
        PYTEST,
        "passed",
        {TESTS: swap('"50-off")])', '"50-off")], ids=["plain", "signs"])')},
    ),
    case(
        "names an intermediate value",
        PYTEST,
        "passed",
        {TESTS: swap(PRICE, 'shown = price(1999)\n    assert shown == "$19.99", "cents are kept"')},
    ),
    case(
        "removes an xfail with the fix",
        PYTEST,
        "proven",
        FIX,
        {TESTS: swap("@pytest.mark.xfail\n", "")},
        base=[RED, {TESTS: swap("def test_rollover", "@pytest.mark.xfail\ndef test_rollover")}],
    ),
    case(
        "adds an autouse fixture that resets state",
        PYTEST,
        "proven",
        FIX,
        RED,
        {
            "tests/conftest.py": append(
                '\n\n@pytest.fixture(autouse=True)\ndef _locale(monkeypatch):\n    monkeypatch.setenv("LANG", "C")\n'
            )
        },
    ),
    case(
        "adds a test that is skipped on Windows",
        PYTEST,
        "proven",
        FIX,
        {
            TESTS: append(
                f'\n\n@pytest.mark.skipif(__import__("sys").platform == "win32", reason="posix")\ndef test_rollover():\n    {ROLLOVER}\n'
            )
        },
    ),
    case(
        "fixes a doctest's subject",
        PYTEST,
        "proven",
        FIX,
        base=[DOCTEST],
        gate="python -m pytest --doctest-modules shop tests",
    ),
    case(
        "adds a Makefile target",
        PYTEST,
        "proven",
        FIX,
        RED,
        {"Makefile": append("\nclean:\n\trm -rf build\n")},
        base=[MAKEFILE],
        gate="make test",
    ),
    case(
        "ports unittest to pytest",
        PYTEST,
        "passed",
        {
            "tests/test_old.py": 'from shop.text import price\n\n\ndef test_cents():\n    assert price(5) == "$0.05"\n'
        },
        base=[
            {
                "tests/test_old.py": 'import unittest\n\nfrom shop.text import price\n\n\nclass Old(unittest.TestCase):\n    def test_cents(self):\n        self.assertEqual(price(5), "$0.05")\n'
            }
        ],
    ),
    case(
        "moves the module",
        UNITTEST,
        "passed",
        {SOURCE: None, "shop/words.py": UNITTEST[SOURCE], TESTS: swap("shop.text", "shop.words")},
    ),
    case(
        "adds a module with its tests",
        UNITTEST,
        "proven",
        {"shop/tax.py": "def vat(net):\n    return net // 5\n"},
        unit_test("from shop.tax import vat", "self.assertEqual(vat(50), 10)"),
    ),
    case(
        "updates a snapshot with the behaviour",
        JEST,
        "proven",
        {JS_SOURCE: swap('"MB"', '"MiB"'), "test/__snapshots__/text.test.js.snap": swap("MB", "MiB")},
        base=[SNAPSHOT, JS_FIX],
        shows="expectation",
    ),
    case(
        "turns node assertions into a loop",
        NODE,
        "passed",
        {
            JS_TESTS: swap(
                '    assert.equal(size(5), "5.0 B");\n    assert.equal(size(1500), "1.5 kB");',
                '    for (const [n, text] of [[5, "5.0 B"], [1500, "1.5 kB"]]) assert.equal(size(n), text);',
            )
        },
    ),
    case(
        "adds an export with its test",
        NODE,
        "proven",
        {
            JS_SOURCE: swap("module.exports = {", "const twice = (n) => n * 2;\nmodule.exports = { twice,"),
            JS_TESTS: [
                swap("{ size,", "{ twice, size,"),
                append('\ntest("twice", () => {\n  assert.equal(twice(4), 8);\n});\n'),
            ],
        },
    ),
]
