// Imports the project's functions and a task. Node's own loader does it unaided where it can, since hooks take time.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const nodeModule = require("node:module");
const { pathToFileURL } = require("node:url");

const SHADOWING = "generalagent.shadowing";
let hasModuleFolders = false;

function textOf(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch {
    return undefined;
  }
}

function addHooks(data) {
  if (nodeModule.registerHooks) {
    nodeModule.registerHooks(require("./hooks.cjs").hooksFor(data));
  } else {
    nodeModule.register(pathToFileURL(path.join(__dirname, "threaded_hooks.mjs")).href, { data });
  }
}

/** The project's own files are ES modules, even if its package.json does not say so. */
function readAsModules(project) {
  if (hasModuleFolders) return;
  hasModuleFolders = true;
  if (/"type"\s*:\s*"module"/.test(textOf(path.join(project, "package.json")) ?? "")) return;
  addHooks({ folders: ["code", "functions", "libs"].map((name) => `${pathToFileURL(path.join(project, name))}/`) });
}

async function importFunction(project, wanted) {
  readAsModules(project);
  const file = `functions/${wanted.module}.js`;
  try {
    return (await import(pathToFileURL(path.join(project, file))))[wanted.name];
  } catch (error) {
    // Node gives no place for a syntax error in an import.
    if (error instanceof SyntaxError) error.message += ` (in ${file}, or a file that it imports)`;
    throw error;
  }
}

/** Import the source that was sent, which for an ad-hoc task is in no file. */
function importTask(request, functions) {
  readAsModules(request.project);
  const url = pathToFileURL(request.file).href;
  const source = request.source + provide(functions);
  if (source !== textOf(request.file)) addHooks({ url, source });
  return import(url);
}

/**
 * Make the functions globals. One named like `fetch` or `process` must not replace Node's own for other modules,
 * so the task imports it: give the line for that, which goes last and leaves the others their numbers.
 */
function provide(functions) {
  const shadowing = [...functions.keys()].filter((name) => name in globalThis);
  for (const [name, loaded] of functions) {
    if (!shadowing.includes(name)) globalThis[name] = loaded;
  }
  if (shadowing.length === 0) return "";
  globalThis[Symbol.for(SHADOWING)] = Object.fromEntries(functions);
  const names = shadowing.join(", ");
  const exporting = `export const { ${names} } = globalThis[Symbol.for("${SHADOWING}")];`;
  return `\nimport { ${names} } from "data:text/javascript,${encodeURIComponent(exporting)}";\n`;
}

module.exports = { importFunction, importTask };
