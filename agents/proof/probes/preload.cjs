// Loaded by every Node that the gate starts. A test runner is started again with its machine-readable
// report turned on. This process only waits for it, and loads none of the project's code.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { skippedFiles } = require("./events.cjs");

const { PATCHROOM_TREE: tree, PATCHROOM_INSIDE: inside, NODE_TEST_CONTEXT: isTestFile } = process.env;
const [, script = "", ...words] = process.argv;
// nyc before version 15 puts a script of its own before the program that it covers.
const program = script.includes("/.node-spawn-wrap-") && words.length ? path.resolve(words[0]) : script;
const newReport = (kind) => path.join(__dirname, "reports", `${kind}.${process.pid}${process.hrtime.bigint()}`);

function runAgain(report, flags, added) {
  // The file's presence says that the runner started, and its content that the runner finished.
  fs.writeFileSync(report, "");
  const told = { PATCHROOM_INSIDE: "1", PATCHROOM_REPORT: report, PATCHROOM_RUNNER: program };
  const { status } = require("node:child_process").spawnSync(
    process.execPath,
    [...flags, ...(script ? [script] : []), ...added],
    { stdio: "inherit", env: { ...process.env, ...told } },
  );
  const failed = fs.readFileSync(report, "utf8").includes('"status":"failed"');
  process.exit(failed || skippedFiles().length ? 0 : (status ?? 1));
}

function runNodeTest() {
  const report = newReport("events");
  const flags = process.execArgv;
  const count = (option) => flags.filter((flag) => flag.split("=")[0] === option).length;
  const added = [
    ...(count("--test-reporter") ? [] : ["--test-reporter=spec"]),
    ...(count("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${path.join(__dirname, "node_reporter.cjs")}`,
    `--test-reporter-destination=${report}`,
  ];
  runAgain(report, [...flags, ...added], words);
}

const REPLACED = /^(--(json|bail|outputFile(\.json)?)(=.*)?|-b)$/;
const TAKES_VALUE = /^--(bail|outputFile(\.json)?)$/;

function runJestOrVitest(runner) {
  const report = newReport(runner);
  const skipped = skippedFiles().map((file) => path.join(tree, file));
  const dashes = words.includes("--") ? words.indexOf("--") : words.length;
  const own = words
    .slice(0, dashes)
    .filter((word, at) => !REPLACED.test(word) && !(TAKES_VALUE.test(words[at - 1]) && !word.startsWith("-")));
  const added =
    runner === "jest"
      ? ["--json", `--outputFile=${report}`, "--bail=0"].concat(
          skipped.map((file) => `--testPathIgnorePatterns=^${file.replace(/[^\w/-]/g, "\\$&")}$`),
        )
      : ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`, "--bail=0"].concat(
          skipped.map((file) => `--exclude=${file}`),
        );
  runAgain(report, process.execArgv, [...own, ...added, ...words.slice(dashes)]);
}

function runMocha() {
  // Of two reporters, Mocha takes the last.
  const dashes = words.includes("--") ? words.indexOf("--") : words.length;
  const reporter = ["--reporter", path.join(__dirname, "mocha_reporter.cjs")];
  runAgain(newReport("events"), process.execArgv, [...words.slice(0, dashes), ...reporter, ...words.slice(dashes)]);
}

function runTape() {
  runAgain(newReport("events"), [...process.execArgv, "--require", path.join(__dirname, "tape_probe.cjs")], words);
}

// Notes any of node:assert's functions that is no longer Node's own when a test file ends.
function watchAssertions() {
  const assert = require("node:assert");
  const originals = [assert, assert.strict].flatMap((owner) =>
    Object.entries(owner).map(([name, original]) => ({ owner, name, original })),
  );
  process.on("exit", () => {
    for (const { owner, name, original } of originals) {
      if (owner[name] !== original) {
        const event = { event: "meddling", id: path.relative(tree, script), line: 1 };
        fs.writeFileSync(newReport("events"), JSON.stringify({ ...event, error: `ran with assert.${name} replaced` }));
      }
    }
  });
}

function scriptUses(runner) {
  const isOwnFile = script.startsWith(tree + path.sep) && !script.includes("/node_modules/");
  const isFile = isOwnFile && fs.statSync(script, { throwIfNoEntry: false })?.isFile();
  return isFile && new RegExp(`(from |require\\()["']${runner}["']`).test(fs.readFileSync(script, "utf8"));
}

function main() {
  const runner = /\/node_modules\/(?:\.bin\/|.*\b)_?(jest|vitest|mocha|tape)(?:\.m?js)?$/.exec(program)?.[1];
  const runsNoTests = words.some((word) => /^(--(version|help|listTests|showConfig|init)|list|bench)$/.test(word));
  if (isTestFile && skippedFiles().includes(path.relative(tree, script))) process.exit(0);
  else if (isTestFile) watchAssertions();
  else if (inside) return;
  else if (process.execArgv.includes("--test") || scriptUses("node:test")) runNodeTest();
  else if (runsNoTests) return;
  else if (runner === "tape" || scriptUses("tape")) runTape();
  else if (runner === "mocha") runMocha();
  else if (runner) runJestOrVitest(runner);
}

if (tree && require("node:worker_threads").isMainThread) main();
