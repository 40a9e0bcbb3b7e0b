// What Node's probes share: the events that they write are the same as the Python probe's.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const LONGEST_MESSAGE = 6000;
const seen = new Map();

// The word that a cut splits could be a secret, whose rest no redactor would know.
exports.startOf = (text) =>
  text.length > LONGEST_MESSAGE ? text.slice(0, LONGEST_MESSAGE).replace(/\S{0,500}$/, "") : text;
exports.endOf = (text) =>
  text.length > LONGEST_MESSAGE ? text.slice(-LONGEST_MESSAGE).replace(/^\S{0,500}/, "") : text;

exports.line = (event) => `${JSON.stringify(event)}\n`;
exports.write = (event) => fs.appendFileSync(process.env.PATCHROOM_REPORT, exports.line(event));
exports.skippedFiles = () => JSON.parse(fs.readFileSync(path.join(__dirname, "skipped.json"))).files;

// Two tests may have one name.
exports.numbered = (id) => {
  seen.set(id, (seen.get(id) ?? 0) + 1);
  return seen.get(id) > 1 ? `${id}[${seen.get(id)}]` : id;
};

// Finds the project's own copy of a runner, as the program that the gate named would.
exports.runnersRequire = () => require("node:module").createRequire(fs.realpathSync(process.env.PATCHROOM_RUNNER));
