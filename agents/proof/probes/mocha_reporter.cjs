// A Mocha reporter that prints what the usual one prints, and writes an event for each test.
"use strict";
const path = require("node:path");
const { numbered, runnersRequire, skippedFiles, startOf, write } = require("./events.cjs");

const { Spec } = runnersRequire()("mocha").reporters;
const skipped = new Set(skippedFiles());
const fileOf = (test) => (test.file ? path.relative(process.env.PATCHROOM_TREE, test.file) : ".");
const titlesOf = (suite) => (suite?.title || suite?.parent ? [...titlesOf(suite.parent), suite.title] : []);
const idOf = (test, named = test) => [fileOf(test), ...titlesOf(named).filter(Boolean)].join("::");

function prepare(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => !skipped.has(fileOf(test)));
  suite.suites.forEach(prepare);
}

function report(test, status, error) {
  // A hook that fails takes the rest of its suite with it.
  const id = test.type === "hook" ? idOf(test, test.parent) : numbered(idOf(test));
  write({ event: "test", id, status, trace: error ? startOf(String(error.stack ?? error)) : "" });
}

module.exports = class extends Spec {
  constructor(runner, options) {
    super(runner, options);
    prepare(runner.suite);
    write({ event: "start", runner: "mocha" });
    runner.on("pass", (test) => report(test, "passed"));
    runner.on("pending", (test) => report(test, "skipped"));
    runner.on("fail", (test, error) => report(test, "failed", error));
    runner.on("end", () => write({ event: "end" }));
  }
};
