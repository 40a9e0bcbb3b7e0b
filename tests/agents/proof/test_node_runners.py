"""Mocha and tape have no report that names each test's file, so each has a probe."""

import json

import pytest

from agents.proof.observe import Skipped, observe
from tests.support.workspaces import Team

MOCHA = {
    "test/a.js": """
        const assert = require("assert");
        describe("sums", () => {
          it("fails", () => assert.equal(1, 2));
          it("passes", () => {});
          it("passes", () => {});
          it.skip("waits", () => {});
        });""",
    "test/b.js": """
        describe("other", () => {
          before(() => { throw new TypeError("no database"); });
          it("never starts", () => {});
        });""",
}
TAPE = {
    "test/a.js": """
        require("tape")("sums", (t) => {
          t.test("fails", (t) => { t.equal(1, 2); t.equal(1, 1); t.end(); });
          t.test("passes", (t) => t.end());
          t.test("passes", (t) => t.end());
          t.test("waits", { skip: true }, (t) => t.end());
        });""",
    "test/b.js": 'require("tape")("other", () => { throw new TypeError("no database"); });',
}


@pytest.mark.parametrize(
    ("files", "needs", "script"),
    [(MOCHA, {"mocha": "^11"}, "mocha --bail -R dot"), (TAPE, {"tape": "^5"}, "tape 'test/*.js'")],
    ids=["Mocha", "tape"],
)
async def test_each_test_has_a_result_and_a_partial_run_leaves_files_out(tmp_path, files, needs, script):
    package = {"scripts": {"test": script}, "devDependencies": needs}
    team = Team(tmp_path, files | {"package.json": json.dumps(package)})
    head, recipe = await team.head(), await team.recipe()
    seen = await observe(team.workspace, recipe, head)
    results = {test: result for test, result in seen.tests.items() if test != "test/a.js::sums"}
    assert {test: result.status for test, result in results.items()} == {
        "test/a.js::sums::fails": "failed",
        "test/a.js::sums::passes": "passed",
        "test/a.js::sums::passes[2]": "passed",
        "test/a.js::sums::waits": "skipped",
        "test/b.js::other": "failed",
    }
    assert results["test/a.js::sums::fails"].error.startswith("AssertionError")
    assert "no database" in results["test/b.js::other"].trace

    partial = await observe(team.workspace, recipe, head, skipped=Skipped(files=frozenset({"test/b.js"})))
    assert "test/a.js::sums::fails" in partial.tests
    assert "no database" not in partial.output
    assert not partial.red_parts
