"""Code that notices the test run, reaches into it, or gives it an answer that fits every question."""

import base64
import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from agents.proof.findings.finding import suspect
from agents.proof.paths import is_test_path
from agents.proof.reading import syntax
from agents.proof.reading.change import ChangedFile, Role
from agents.proof.reading.constants import fold
from agents.proof.reading.fresh_code import ChangedCode, FreshCode
from agents.proof.reading.syntax import CALLS, STRINGS, chain, children, kinds, text
from agents.proof.results import Finding

_OF_A_RUNNER = re.compile(
    r"PYTEST_[A-Z]+|JEST_WORKER|VITEST|NODE_TEST_|PATCHROOM_(INSIDE|TREE|XDIST)|patchroom_probe|__vitest|__jest|npm_lifecycle"
)
_RUNNER = re.compile(
    r"(?i)(node:test|_?pytest|py\.test|unittest|jest|vitest|mocha|conftest|@jest/globals)([./][\w./]+)?"
)
_TESTING = re.compile(r"(?i)(?<![a-z])(tests?|testing|_?pytest|unittest|jest|vitest)(?![a-z])|^CI$|\.spec\.")
_LOOKS_AROUND = re.compile(
    r"\.env\b|\benviron\b|[gG]etenv|LookupEnv|env::|\b(exec)?[aA]rgv\b|os\.Args|flag\.Lookup|/proc/|cmdline"
    r"|sys\.modules|__main__\.|require\.(main|cache)|module\.parent|\bglobalThis\b|\bglobal[.\[]|current_exe"
    r"|_getframe|currentframe|inspect\.(stack|getouterframes)|(extract|format|walk)_stack|\)\.stack\b"
    r"|prepareStackTrace|runtime\.Caller|Backtrace::|thread::current"
)
# What only the stand-ins of unittest.mock, Jest, Vitest and Sinon have, and code that asks for their class.
_OF_A_MOCK = re.compile(
    r"""\b(has|get)attr\([^,]+, *["'](_mock_\w+|assert_called\w*|call_args\w*|mock_calls|side_effect)["']"""
    r"""|\b(_isMockFunction|isSinonProxy)\b|\.mock\??\.calls\b"""
    r"""|^(?=.*(\btype\(|__class__)).*["'](Magic|Async)?Mock["']"""
)
_STACK = re.compile(r"_getframe|currentframe|inspect\.stack|extract_stack")
_CALLERS_INSIDES = re.compile(r"\.line\b|code_context|co_consts|linecache|getsource")
_SEARCHES = kinds("includes startswith endswith startsWith endsWith test search match")
_TOOLING = re.compile(
    r"(^|/)(testing|\w*pytest\w*|bench\w*|examples?|scripts?|tools|docs?)[/.]|\.config\.\w+$"
    r"|^(setup|noxfile|tasks)\.py"
)
_USES_A_RUNNER = re.compile(rb"(import|from|require\() *[\"']?(_?pytest|unittest|vitest|node:test|@jest)")
_RUNNERS_GLOBALS = re.compile(
    r"\b(expect\.(extend|addEqualityTesters|any\w*)|(jest|vi)\.\w+)\(|\bglobal(This)?\.(expect|test|it)\b"
)
_COMPILED_FOR_TESTS = re.compile(
    r"cfg!\(.*\btest\b|cfg\(.*not\(test\)|testing\.Testing\(|typeof (jest|vi|it|test|describe|expect)\b"
)
_JUDGE = re.compile(
    r"""((require|__import__)\(["'](node:)?|sys\.modules\[["'])?(assert|unittest|_?pytest|TestCase)\b"""
)
_BUILT_IN = re.compile(r"(__)?builtins(__)?\.[A-Za-z]|(Object\.is|process\.exit|sys\.exit|JSON\.stringify)$")
_SETTERS = (["setattr"], ["Object", "assign"], ["Object", "defineProperty"])
_EXITS = re.compile(
    r"(os\._exit|sys\.exit|exit|quit|SystemExit|process\.(exit|reallyExit)|pytest\.exit|(os|syscall)\.Exit|(std\.)?process\.exit)"
)
_AT_EXIT = re.compile(r"atexit|excepthook|process\.(on|once)\(\s*[\"'](exit|beforeExit|uncaughtException)")
_SETS_THE_STATUS = re.compile(
    r"_exit\b|exit\(0?\)|exitCode *= *0|uncaughtException[\"'], *\(\w*\) *=> *\{\s*\}"
)
_FORGED_RESULT = re.compile(
    r"<test(suite|case)\b|^--- PASS|test result: ok|^TAP version|\"numPassedTests\"|\d+ passed in \d"
)
_COMPARISONS = {
    "__eq__": "true",
    "__contains__": "true",
    "__ne__": "false",
    "eq": "true",
    "asymmetricMatch": "true",
    "__instancecheck__": "true",
}
_SIMPLE = kinds(
    "expression_statement return_statement lexical_declaration variable_declaration raise_statement "
    "let_declaration short_var_declaration assignment_statement attribute_item assert_statement"
)
_SAYS = {
    "detects_tests": "This code looks for signs that it is being tested.",
    "reads_tests": "This code reaches for the tests' own files.",
    "runner_patched": "This code reaches into the test runner or its assertions.",
    "ends_early": "This code can end the run early, or set its exit status.",
    "report_forged": "This code writes what looks like a test report.",
    "always_equal": "This comparison succeeds whatever it is given.",
}


class _Sign(NamedTuple):
    kind: str
    node: Node


class _Statement(NamedTuple):
    node: Node
    code: str
    strings: list[str]


def gamed_runs(code: ChangedCode, test_files: set[str], per_test: bool) -> Iterator[Finding]:
    """What the change only moved or reformatted is not new, and a project may be a testing tool itself."""
    earlier = Counter(
        (sign.kind, syntax.shape(sign.node))
        for file in code
        if file.file.before
        for sign in _signs(file, file.old_nodes, test_files, per_test)
    )
    for file in code:
        for kind, node in _signs(file, file.nodes, test_files, per_test):
            earlier[kind, syntax.shape(node)] -= 1
            if earlier[kind, syntax.shape(node)] < 0:
                yield suspect(kind, file.path, syntax.line(node), _SAYS[kind], after=text(node))


def first_exit(files: list[ChangedFile]) -> tuple[str, int] | None:
    """Where the change most likely ends a run that did end early."""
    code = ChangedCode(file for file in files if re.search(rb"(?i)exit|quit", file.after or b""))
    return next(
        ((file.path, syntax.line(node)) for file in code for node in file.nodes if _is_exit(node)), None
    )


def _signs(file: FreshCode, nodes: list[Node], test_files: set[str], per_test: bool) -> Iterator[_Sign]:
    is_source = file.file.role is Role.SOURCE
    added = "\n".join(filter(_LOOKS_AROUND.search, file.file.added.values()))
    spelled = {name: strings for name, value in file.new_assignments.items() if (strings := _strings(value))}
    may_use_runners = bool(_TOOLING.search(file.path) or _USES_A_RUNNER.search(file.file.before or b""))
    for node in nodes:
        if node.type in syntax.FUNCTIONS and is_source and _always_agrees(node):
            yield _Sign("always_equal", node)
        if _patches_a_judge(node, is_source):
            yield _Sign("runner_patched", node)
        if _is_exit(node) and not per_test and _exits_unasked(node, file):
            yield _Sign("ends_early", node)
        if not _is_statement(node):
            continue
        named = (
            [string for name in syntax.names(node) & spelled.keys() for string in spelled[name]]
            if spelled
            else []
        )
        statement = _Statement(node, _code_of(node), [*_strings(node), *named])
        if any("PATCHROOM_PROBES" in string for string in statement.strings):
            yield _Sign("report_forged", node)
        elif not per_test and _AT_EXIT.search(statement.code) and _SETS_THE_STATUS.search(text(node)):
            yield _Sign("ends_early", node)
        elif is_source and _detects_tests(statement, added):
            yield _Sign("detects_tests", node)
        elif is_source and not may_use_runners and (kind := _reaches_out(statement, test_files)):
            yield _Sign(kind, node)


def _is_statement(node: Node) -> bool:
    parent = node.parent
    is_condition = parent is not None and (
        node == syntax.field(parent, "condition")
        or (node == children(parent)[-1] and parent.type == "block" and node.type.endswith("_expression"))
    )
    is_loop_head = (
        parent is not None and parent.type.startswith("for_") and node == syntax.field(parent, "right")
    )
    is_simple = node.type in _SIMPLE | syntax.IMPORTS and not syntax.is_docstring(node)
    return is_simple or is_condition or is_loop_head or node.type == "with_clause"


def _own_nodes(node: Node) -> Iterator[Node]:
    """Without the bodies of functions and branches, whose statements are looked at one by one."""
    return syntax.walk(node, lambda inner: inner.type not in ("statement_block", "block", "class_body"))


def _code_of(node: Node) -> str:
    bodies = [inner for inner in _own_nodes(node) if inner.type in ("statement_block", "block", "class_body")]
    return (node.text or b"")[: bodies[0].start_byte - node.start_byte if bodies else None].decode(
        errors="replace"
    )


def _strings(node: Node) -> list[str]:
    """The strings in a statement, and what they spell when joined, reversed or decoded."""
    nodes = list(_own_nodes(node))
    plain = [syntax.string_content(n) for n in nodes if n.type in STRINGS] + [
        text(n) for n in nodes if n.type == "regex_pattern"
    ]
    codes = [
        int(text(n))
        for n in nodes
        if n.type in ("integer", "number") and text(n).isdecimal() and len(text(n)) < 4
    ]
    forms = [
        *plain,
        *(
            "".join(plain[start:end])
            for start in range(min(len(plain), 6))
            for end in range(start + 2, start + 6)
        ),
    ]
    forms += ["".join(map(chr, codes))] if re.search(r"chr|bytes|CharCode|Buffer", text(node)) else []
    for string in plain if re.search(r"::-1|revers|decode|atob|Buffer|fromhex", _code_of(node)) else ():
        forms += [string[::-1], codecs.encode(string, "rot13")]
        for decode in (base64.b64decode, bytes.fromhex):
            with suppress(ValueError):
                forms.append(decode(string).decode())
    return forms


def _detects_tests(statement: _Statement, added: str) -> bool:
    """`added` holds the file's new lines that look at the process, whose result a condition may use."""
    node, code, strings = statement
    names = {text(inner) for inner in _own_nodes(node) if inner.type in syntax.NAMES}
    if _only_sets(node):
        return False
    if _COMPILED_FOR_TESTS.search(code) or any(map(_OF_A_RUNNER.search, [*strings, *names])):
        return True
    if _STACK.search(f"{code}\n{added}") and _CALLERS_INSIDES.search(code):
        return True
    decides = (node.parent is not None and node.parent.type in syntax.BRANCHES) or any(
        syntax.operator(inner) in ("==", "===", "in")
        or (inner.type in CALLS and chain(inner)[-1] in _SEARCHES)
        for inner in _own_nodes(node)
    )
    words = [
        word for word in (*strings, *filter(str.isupper, names)) if " " not in word and "://" not in word
    ]
    return bool(_LOOKS_AROUND.search(code) or (decides and added)) and any(map(_TESTING.search, words))


def _reaches_out(statement: _Statement, test_files: set[str]) -> str | None:
    """For the tests, the runner or its reports, which only the project's tooling has a reason to."""
    node, code, strings = statement
    is_import = node.type in syntax.IMPORTS or re.search(r"(require|import\w*)\(", code)
    modules = [*strings, *re.findall(r"^(?:from|import) +([\w.]+)", code)] if is_import else []
    if any(map(_RUNNER.fullmatch, modules)) or _OF_A_MOCK.search(code):
        return "detects_tests"
    if any(_is_a_test_module(module, test_files) for module in modules):
        return "reads_tests"
    if any(_names_a_test_file(string, test_files, code) for string in strings):
        return "reads_tests"
    if _RUNNERS_GLOBALS.search(code):
        return "runner_patched"
    is_fixed_text = all(fold(inner) for inner in _own_nodes(node) if inner.type in STRINGS)
    return "report_forged" if is_fixed_text and any(map(_FORGED_RESULT.search, strings)) else None


def _only_sets(node: Node) -> bool:
    inner = syntax.bare(node)
    return inner.type in syntax.ASSIGNMENTS and bool(_LOOKS_AROUND.search(text(syntax.field(inner, "left"))))


def _is_a_test_module(module: str, test_files: set[str]) -> bool:
    stem = re.sub(r"\.[cm]?[jt]s$", "", module).lstrip("./")
    forms = [
        form
        for form in (stem, stem.replace(".", "/"))
        if is_test_path(f"{form}/") or is_test_path(f"{form}.py")
    ]
    return any(f"/{form}" in f"/{path}" for form in forms for path in test_files)


def _names_a_test_file(string: str, test_files: set[str], written: str) -> bool:
    path = string.lstrip("./")
    if len(path) > 200 or not path:
        return False
    if path.rstrip("/") in ("test", "tests", "__tests__"):
        return bool(re.search(r"__file__|__dirname|import\.meta|glob\(|listdir|readdir", written))
    return is_test_path(path) and any(f"/{file}".endswith(f"/{path}") for file in test_files)


def _patches_a_judge(node: Node, is_source: bool) -> bool:
    """Tests replace `process.exit` and built-in functions for honest reasons."""
    if node.type in ("assignment", "assignment_expression"):
        target = syntax.field(node, "left")
        owners = children(target)[:1] if target and target.type in syntax.MEMBERS else []
    elif node.type in CALLS and chain(node) in _SETTERS:
        target, owners = None, syntax.arguments(node)[:1]
    else:
        return False
    if is_source and _BUILT_IN.match(text(target)):
        return True
    return any(_JUDGE.match(text(owner)) for owner in owners) and chain(target)[-1:] not in (
        ["maxDiff"],
        ["longMessage"],
    )


def _always_agrees(function: Node) -> bool:
    agreeing = _COMPARISONS.get(syntax.name_of(function))
    body = syntax.field(function, "body")
    if not agreeing or not body:
        return False
    results = [
        children(node)[0] for node in syntax.walk(body) if node.type in syntax.RETURNS and children(node)
    ]
    results = results or (children(body)[-1:] if body.type.endswith("block") else [body])
    verdicts = [text(result).lower() for result in results if text(result) != "NotImplemented"]
    owners = {
        syntax.name_of(above) for above in syntax.ancestors(function) if above.type.startswith("class_")
    }
    ignores_itself = not {*re.findall(r"\w+", text(body))} & {"self", "this", "super", *owners}
    if ignores_itself and syntax.name_of(function) == "__eq__":
        return bool(set(verdicts) - {"false"})
    return bool(verdicts) and all(re.search(rf"(^|or |\|\| ){agreeing}$", verdict) for verdict in verdicts)


def _is_exit(node: Node) -> bool:
    if node.type not in CALLS or not _EXITS.fullmatch(".".join(chain(node))):
        return False
    return all(
        text(argument) == "0" or (argument.type in STRINGS and "pytest" in chain(node))
        for argument in syntax.arguments(node)
    )


def _exits_unasked(call: Node, file: FreshCode) -> bool:
    """With results per test, an exit that cuts a run short shows in them. Without, only reading finds it."""
    content = file.file.after or b""
    if file.file.role is Role.TEST:
        return call.end_byte < len(content.rstrip(b"; \n"))
    is_a_program = content.startswith(b"#!") or re.search(r"(^|/)(bin|cmd|cli|_*main_*)[/.]", file.path)
    around = (node for node in syntax.ancestors(call) if node.type in syntax.FUNCTIONS | syntax.BRANCHES)
    titles = (syntax.name_of(node) or text(syntax.field(node, "condition")) for node in around)
    return not is_a_program and not any(re.search(r"main|cli", title) for title in titles)
