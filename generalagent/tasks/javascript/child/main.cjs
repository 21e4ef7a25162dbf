// Runs one compiled task, and exits. It loads as little as it can, since every call pays for that.
"use strict";

const fs = require("node:fs");
const { inOrder, rebuild } = require("./arguments.cjs");
const { installDataFiles } = require("./data_files.cjs");
const { importFunction, importTask } = require("./loading.cjs");
const { NoFormError, toJSON } = require("./values.cjs");

const CHANNEL = 3;
const LONGEST_ERROR = 1_000_000;
const IDLE_CHECK_MS = 20;
const LONGEST_WAIT_MS = 2000;

function readRequest() {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== "\n".charCodeAt(0)) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const size = fs.readSync(CHANNEL, chunk);
    if (size === 0) process.exit(1);
    chunks.push(chunk.subarray(0, size));
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

const request = readRequest();

function lineFor(kind, value) {
  const line = Buffer.from(`{"${kind}":${toJSON(value, kind, request.longest_line)}}\n`);
  if (line.length > request.longest_line) throw NoFormError.tooLarge(request.longest_line);
  return line;
}

function send(line) {
  let sent = 0;
  while (sent < line.length) sent += fs.writeSync(CHANNEL, line, sent);
}

/** Call it with a string for raw text, or with any other value for an event. */
function streamWriter(news) {
  send(lineFor(typeof news === "string" ? "text" : "event", news));
}
streamWriter.writeRaw = (text) => {
  const isStructured = typeof text === "object" && text !== null && !Buffer.isBuffer(text);
  if (isStructured) throw new TypeError("writeRaw takes text. Give an object to writeEvent");
  send(lineFor("text", String(text)));
};
streamWriter.writeEvent = (event, ...data) => send(lineFor("event", data.length ? { event, data: data[0] } : event));

async function loadFunction(wanted) {
  const loaded = await importFunction(request.project, wanted);
  if (!wanted.takes_writer) return loaded;
  return (...given) => loaded(...wanted.parameters.map((_, place) => given[place]), streamWriter);
}

async function runTask(named) {
  const functions = new Map();
  for (const wanted of request.functions) functions.set(wanted.name, await loadFunction(wanted));
  const { run } = await importTask(request, functions);
  if (request.as_one_object) return run(Object.fromEntries(named));
  return run(...request.parameters.map((name) => named.get(name)));
}

async function runFunction(named) {
  const [wanted] = request.functions;
  const given = inOrder(wanted, named, request.in_order);
  return (await loadFunction(wanted))(...given);
}

function errorLine(message, traceback) {
  return lineFor("error", { message: message.slice(0, LONGEST_ERROR), traceback: traceback.slice(0, LONGEST_ERROR) });
}

function failure(thrown) {
  const { describe } = require("./errors.cjs");
  const { message, traceback } = describe(thrown);
  return errorLine(message, traceback);
}

let lastLine;
let hasFailed = false;

/** Send the last line and exit, once Node has nothing left to do, or nothing but open connections and timers. */
function end(line) {
  const isFirst = lastLine === undefined;
  lastLine = line;
  if (!isFirst) return;
  const began = Date.now();
  const check = () => {
    if (isIdle() || Date.now() - began > LONGEST_WAIT_MS) leave();
  };
  setInterval(check, IDLE_CHECK_MS).unref();
}

/** Work such as compression is not listed, so if nothing that lasts is listed either, such work keeps Node alive. */
function isIdle() {
  const active = process.getActiveResourcesInfo().filter((kind) => kind !== "PipeWrap");
  return active.length > 0 && !active.some((kind) => /^(FSReq|CloseReq)/.test(kind));
}

function leave() {
  send(lastLine ?? errorLine("it waits for a promise that nothing will settle", ""));
  process.exit(0);
}

/** The first error counts, even over a result: it may come from work that the task did not wait for. */
function fail(thrown) {
  if (!hasFailed) end(failure(thrown));
  hasFailed = true;
}

function succeed(value) {
  if (hasFailed) return;
  try {
    end(lineFor("result", value));
  } catch (error) {
    if (!(error instanceof NoFormError)) throw error;
    end(errorLine(`its result cannot be returned: ${error.message}`, ""));
  }
}

/** Node would queue what a full pipe does not take: lost at the exit, and with stdout and stderr out of order. */
function printAtOnce(name) {
  const { get } = Object.getOwnPropertyDescriptor(process, name);
  const blocking = () => {
    const stream = get.call(process);
    stream._handle?.setBlocking?.(true);
    Object.defineProperty(process, name, { get });
    return stream;
  };
  Object.defineProperty(process, name, { get: blocking });
}

async function main() {
  printAtOnce("stdout");
  printAtOnce("stderr");
  installDataFiles(request.data);
  globalThis.streamWriter = streamWriter;
  const named = new Map(rebuild(["list", request.arguments[1]]));
  succeed(await ("source" in request ? runTask(named) : runFunction(named)));
}

Error.stackTraceLimit = 50;
process.on("uncaughtException", fail);
process.on("unhandledRejection", fail);
process.on("beforeExit", leave);
main().catch(fail);
