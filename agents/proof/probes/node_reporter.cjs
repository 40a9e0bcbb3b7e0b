// A node:test reporter.
"use strict";
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { endOf, line, numbered, startOf } = require("./events.cjs");

const absolute = (file) => (file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file));

module.exports = async function* report(events) {
  const titles = new Map();
  const printed = new Map();
  yield line({ event: "start", runner: "node:test" });
  for await (const { type, data } of events) {
    const source = absolute(data.file ?? process.argv[1] ?? "");
    const file = path.relative(process.env.PATCHROOM_TREE, source);
    if (type === "test:stderr") printed.set(file, endOf((printed.get(file) ?? "") + data.message));
    if (type === "test:start") titles.set(file, [...(titles.get(file) ?? []).slice(0, data.nesting), data.name]);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, type: kind } = data.details;
    const isSkipped = Boolean(data.skip || data.todo);
    if (kind === "suite" && !isSkipped && (!error || error.failureType === "subtestsFailed")) continue;
    const isFile = data.nesting === 0 && absolute(data.name) === source;
    const id = isFile ? file : [file, ...(titles.get(file) ?? []).slice(0, data.nesting), data.name].join("::");
    const cause = error?.cause ?? error;
    const trace = !error ? "" : isFile ? (printed.get(file) ?? "") : String(cause.stack ?? cause);
    yield line({
      event: "test",
      id: numbered(id),
      status: isSkipped ? "skipped" : error ? "failed" : "passed",
      trace: startOf(trace),
    });
  }
  yield line({ event: "end" });
};
