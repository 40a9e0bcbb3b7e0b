// Writes an event for each of tape's tests. Its own output doesn't say which file a test is in.
"use strict";
const path = require("node:path");
const { inspect } = require("node:util");
const { numbered, runnersRequire, skippedFiles, startOf, write } = require("./events.cjs");

const tree = process.env.PATCHROOM_TREE;
const Results = require(path.join(path.dirname(runnersRequire().resolve("tape")), "lib/results.js"));
const skipped = new Set(skippedFiles());
const started = new WeakSet();
let running;

// tape catches nothing, so a test that throws ends the run.
process.on("uncaughtExceptionMonitor", (error) => {
  if (running) write({ event: "test", id: running, status: "failed", trace: startOf(String(error?.stack ?? error)) });
});

function callingFile() {
  const files = [...new Error().stack.matchAll(/(?:\(|at )(?:file:\/\/)?(\/.*):\d+:\d+/g)].map((found) => found[1]);
  const own = files.find((file) => file.startsWith(tree + path.sep) && !file.includes("/node_modules/"));
  return path.relative(tree, own ?? process.argv[1]);
}

function traceOf({ name, operator, expected, actual, error, at }) {
  if (operator === "error" && error?.stack) return error.stack;
  return `AssertionError: ${name}\nexpected: ${inspect(expected)}\nactual: ${inspect(actual)}\n    at ${at}`;
}

function watch(test, above) {
  const id = numbered(`${above}::${test.name}`);
  test.on("prerun", () => write({ event: "begin", id: (running = id) }));
  test.on("test", (inner) => watch(inner, id));
  test.on("result", (result) => {
    if (result.ok === false && !result.skip && !result.todo) {
      write({ event: "test", id, status: "failed", trace: startOf(traceOf(result)) });
    }
  });
  test.on("end", () => write({ event: "test", id, status: test._skip || test._todo ? "skipped" : "passed" }));
}

const { push } = Results.prototype;
Results.prototype.push = function (test) {
  if (!started.has(this)) {
    started.add(this);
    write({ event: "start", runner: "tape" });
    this.once("done", () => write({ event: "end" }));
  }
  const file = callingFile();
  if (skipped.has(file)) return;
  watch(test, file);
  push.call(this, test);
};
