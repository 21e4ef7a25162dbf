// Describes what a task threw, with the lines of its own files and none of Node's or ours.
"use strict";

const { fileURLToPath } = require("node:url");
const { inspect, types } = require("node:util");

const MOST_CAUSES = 10;

function describe(thrown) {
  if (!isError(thrown)) return { message: typeof thrown === "string" ? thrown : inspect(thrown), traceback: "" };
  const stacks = [];
  let error = thrown;
  while (error !== undefined && stacks.length < MOST_CAUSES) {
    stacks.push(isError(error) ? ownStack(error) : inspect(error));
    error = error?.cause ?? error?.errors?.[0];
  }
  const advice = thrown.code === "ERR_MODULE_NOT_FOUND" ? " (for a package, see: generalagent module --help)" : "";
  return { message: `${thrown.name}: ${thrown.message}${advice}`, traceback: `${stacks.join("\nCaused by: ")}\n` };
}

function isError(value) {
  return value instanceof Error || types.isNativeError(value);
}

function ownStack(error) {
  const lines = String(error.stack ?? error).split("\n");
  const isForeign = (line) => /^\s+at /.test(line) && (line.includes(__dirname) || /[ (]node:/.test(line));
  const own = lines.filter((line) => !isForeign(line));
  return own.join("\n").replace(/file:\/\/\/\S+?(?=:\d+)/g, asPath);
}

function asPath(url) {
  try {
    return fileURLToPath(url);
  } catch {
    return url;
  }
}

module.exports = { describe };
