// A node:test reporter that writes the same events as the Python probe.
"use strict";
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const LONGEST_MESSAGE = 6000;
// The word that a cut splits could be a secret, whose rest no redactor would know.
const startOf = (text) => (text.length > LONGEST_MESSAGE ? text.slice(0, LONGEST_MESSAGE).replace(/\S{0,500}$/, "") : text);
const endOf = (text) => (text.length > LONGEST_MESSAGE ? text.slice(-LONGEST_MESSAGE).replace(/^\S{0,500}/, "") : text);
const line = (event) => `${JSON.stringify(event)}\n`;
const absolute = (file) => (file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file));

module.exports = async function* report(events) {
  const titles = new Map();
  const printed = new Map();
  const seen = new Map();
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
    seen.set(id, (seen.get(id) ?? 0) + 1);
    const cause = error?.cause ?? error;
    const trace = !error ? "" : isFile ? (printed.get(file) ?? "") : String(cause.stack ?? cause);
    yield line({
      event: "test",
      id: seen.get(id) > 1 ? `${id}[${seen.get(id)}]` : id,
      status: isSkipped ? "skipped" : error ? "failed" : "passed",
      trace: startOf(trace),
    });
  }
  yield line({ event: "end" });
};
