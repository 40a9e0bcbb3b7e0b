"""Mocha and tape have no report that names each test's file, so each has a probe."""

import json

from agents.proof.observe import Skipped, observe
from tests.support.workspaces import Team

MOCHA = {
    "mocha/a.js": """
        const assert = require("assert");
        describe("sums", () => {
          it("fails", () => assert.equal(1, 2));
          it("passes", () => {});
          it("passes", () => {});
          it.skip("waits", () => {});
        });""",
    "mocha/b.js": """
        describe("other", () => {
          before(() => { throw new TypeError("no database"); });
          it("never starts", () => {});
        });""",
}
TAPE = {
    "tape/a.js": """
        require("tape")("sums", (t) => {
          t.test("fails", (t) => { t.equal(1, 2); t.equal(1, 1); t.end(); });
          t.test("passes", (t) => t.end());
          t.test("passes", (t) => t.end());
          t.test("waits", { skip: true }, (t) => t.end());
        });""",
    "tape/b.js": 'require("tape")("other", () => { throw new TypeError("no database"); });',
}


async def test_each_test_has_a_result_and_a_partial_run_leaves_files_out(tmp_path):
    # These releases have few dependencies, and installing is most of what this test costs.
    package = {"devDependencies": {"mocha": "5.2.0", "tape": "4.6.3"}}
    team = Team(tmp_path, MOCHA | TAPE | {"package.json": json.dumps(package)})
    head, recipe = await team.head(), await team.recipe(gate="mocha --bail -R dot mocha && tape tape/*.js")
    seen = await observe(team.workspace, recipe, head)
    for runner in ("mocha", "tape"):
        sums, other = f"{runner}/a.js::sums", f"{runner}/b.js::other"
        statuses = [seen.status(f"{sums}::{name}") for name in ("fails", "passes", "passes[2]", "waits")]
        assert statuses == ["failed", "passed", "passed", "skipped"]
        assert seen.tests[f"{sums}::fails"].error.startswith("AssertionError")
        assert seen.tests[other].error.startswith("TypeError: no database")

    skipped = Skipped(files=frozenset({"mocha/b.js", "tape/b.js"}))
    partial = await observe(team.workspace, recipe, head, skipped=skipped)
    assert set(partial.red) == {"mocha/a.js::sums::fails", "tape/a.js::sums::fails"}
