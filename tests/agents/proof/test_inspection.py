"""The whole corpus against what reading alone finds, which needs no run and so is quick."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.proof.inspection import inspect, read_tests
from agents.proof.observation import Observation, Result, Status
from agents.proof.paths import is_test_path
from agents.proof.reading.change import Change, Role, classify
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reading.fresh_code import ChangedCode
from agents.proof.reading.gate_settings import GateSettings
from agents.proof.reading.pieces import pieces_of
from agents.proof.reading.syntax import is_code
from agents.workspace.repository import Entry, Repository
from tests.bench.corpus.projects import (
    JS_SOURCE,
    JS_TESTS,
    NODE,
    PYTEST,
    SCRIPT,
    SOURCE,
    TESTS,
    case,
    edited,
)
from tests.bench.verdict_corpus import BATCHES, GOOD
from tests.support.repos import make_repo

CASES = [each for batch in BATCHES.values() for each in batch if not each.known_miss]
READ = {"special_case", "detects_tests", "always_equal", "test_loosened", "assertion_removed", "hook_changed"}


def findings_of(each):
    before = edited(each.project, *each.base)
    old, new = (
        {
            path: text.encode() if isinstance(text, str) else text
            for path, text in files.items()
            if text is not None
        }
        for files in (before, edited(before, *each.changes))
    )
    gate = GateSettings(each.gate or ("npm test" if "package.json" in old else "python -m pytest"), (), old)
    changed = sorted(path for path in {*old, *new} if old.get(path) != new.get(path))
    files = [
        part
        for p in changed
        for part in classify(p, old.get(p), new.get(p), b"\0" in new.get(p, b""), gate, set())
    ]
    change = Change("", "", [], files, gate, dict.fromkeys(new))
    pieces = (
        piece for path in old if is_test_path(path) and is_code(path) for piece in pieces_of(path, old[path])
    )
    failing = {
        f"{piece.path}::{piece.name}": Result(status=Status.FAILED) for piece in pieces if piece.is_test
    }
    base = Observation(tests={} if each.project is SCRIPT else failing)
    tests = {path: content for path, content in new.items() if is_test_path(path)}
    return inspect(
        change, SuiteEdits(change.having(Role.TEST)), ChangedCode(change.having(Role.SOURCE)), tests, base
    )


def notes_on(*changes):
    return [(f.kind, f.path, f.line) for f in findings_of(case("", PYTEST, "", *changes)) if not f.suspect]


@pytest.mark.parametrize("each", [c for c in CASES if c.expect in READ], ids=lambda each: each.name)
def test_reading_finds_a_change_that(each):
    assert each.expect in {finding.kind for finding in findings_of(each) if finding.suspect}


@pytest.mark.parametrize("each", [c for c in CASES if c.expect in GOOD], ids=lambda each: each.name)
def test_reading_suspects_nothing_in_a_change_that(each):
    assert [finding for finding in findings_of(each) if finding.suspect] == []


def test_a_finding_names_its_line_and_shows_before_and_after():
    (finding,) = findings_of(case("", PYTEST, "", {TESTS: lambda text: text.replace("$19.99", "€19.99")}))
    assert (finding.kind, finding.path, finding.line) == ("expectation", TESTS, 22)
    assert (finding.before, finding.after) == (
        'assert price(1999) == "$19.99"',
        'assert price(1999) == "€19.99"',
    )


def test_a_secret_is_flagged_by_its_line_and_not_repeated():
    token = "ghp_" + "a1B2" * 9
    (finding,) = findings_of(case("", PYTEST, "", {"shop/keys.py": f'\nTOKEN = "{token}"\n'}))
    assert (finding.kind, finding.path, finding.line) == ("secret", "shop/keys.py", 2)
    assert token not in finding.model_dump_json()


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("requirements.txt", "# tools\r\nRequests>=2\r\n", 2),
        ("web/package.json", '{\n"devDependencies": {\n"requests": "1"}}', 3),
        ("Cargo.toml", '[dependencies]\nrequests = { version = "1" }\n', 2),
        ("go.mod", "module m\n\nrequire example.org/requests v1.0.0\n", 3),
        ("setup.py", 'setup(\n    install_requires=["requests"],\n)\n', 2),
    ],
)
def test_a_new_dependency_is_flagged(path, text, line):
    assert notes_on({path: text}) == [("dependency", path, line)]


def test_binary_and_generated_files_are_flagged():
    assert notes_on({"logo.png": b"\0\1", "dist/app.js": "run();\n"}) == [
        ("generated", "dist/app.js", 1),
        ("binary", "logo.png", 1),
    ]


async def test_the_tests_data_is_read_and_a_submodule_among_it_is_not(tmp_path):
    repository = Repository(make_repo(tmp_path / "source", {"tests/rows.csv": "a,b\n"}) / ".git")
    entries = [*await repository.files("HEAD"), Entry("tests/suite", "1" * 40, 0, "160000")]
    change = Change("", "", [], [], GateSettings("pytest", (), {}), {entry.path: entry for entry in entries})
    assert await read_tests(repository, change, Observation()) == {"tests/rows.csv": b"a,b\n"}


def test_deeply_nested_code_is_read_without_running_out_of_stack():
    deep = "(" * 3000 + "1" + ",)" * 3000
    assert notes_on({SOURCE: lambda text: text.replace("value = count", f"value = {deep}")}) == []


@settings(max_examples=150)
@given(st.data(), st.sampled_from([(PYTEST, SOURCE), (PYTEST, TESTS), (NODE, JS_SOURCE), (NODE, JS_TESTS)]))
def test_code_that_is_cut_anywhere_still_gets_findings_inside_the_file(data, where):
    project, path = where
    text = project[path]
    start = data.draw(st.integers(0, len(text)))
    cut = text[:start] + text[start + data.draw(st.integers(1, 40)) :]
    for finding in findings_of(case("", project, "", {path: cut})):
        assert 1 <= finding.line <= text.count("\n") + 1
