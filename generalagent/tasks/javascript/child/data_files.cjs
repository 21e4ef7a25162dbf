// `DATA_FILES`: the project's data, with any folder that the caller gave laid over it.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { syncBuiltinESMExports } = require("node:module");
const { pathToFileURL } = require("node:url");

// What Node and the language ask of any object. They are not names of missing files.
const PROBES = ["then", "constructor", "auth", "path", "inspect"];

/** Make the global. By name it gives a file's path; as text or as a path, it is a folder that holds them all. */
function installDataFiles(folders) {
  const view = folders.length > 1 ? joinedView(folders) : folders[0];
  const find = (name) => (leadsOutside(name) ? undefined : first(name, [...folders, view]));
  const names = () => [...new Set(folders.flatMap((folder) => filesIn(folder)))].filter(isVisible).sort();
  const { href, protocol, hostname, pathname } = pathToFileURL(view);
  const members = {
    __proto__: null,
    ...{ href, protocol, hostname, pathname }, // so that `fs` takes it as a file URL
    toString: () => view,
    toJSON: () => view,
    [Symbol.toPrimitive]: () => view,
    [Symbol.iterator]: () => names().values(),
  };
  const dataFiles = new Proxy(
    { [Symbol.for("nodejs.util.inspect.custom")]: () => view },
    {
      get(_, name) {
        if (typeof name === "symbol") return members[name];
        const found = find(name) ?? members[name];
        if (found === undefined && !PROBES.includes(name)) throw new Error(`there is no data file named ${name}`);
        return found;
      },
      has: (_, name) => typeof name === "string" && find(name) !== undefined,
      ownKeys: names,
      getOwnPropertyDescriptor(_, name) {
        const value = typeof name === "string" ? find(name) : undefined;
        return value && { value, enumerable: true, configurable: true };
      },
    },
  );
  globalThis.DATA_FILES = dataFiles;
  process.env.DATA_FILES = view;
  acceptAsPath(dataFiles, view);
}

/** `path.join` takes only strings, and JavaScript has no protocol by which an object could pass for one. */
function acceptAsPath(dataFiles, view) {
  for (const name of ["join", "resolve"]) {
    const original = path[name];
    path[name] = (...parts) => original(...parts.map((part) => (part === dataFiles ? view : part)));
  }
  syncBuiltinESMExports();
}

function leadsOutside(name) {
  return name === "" || path.isAbsolute(name) || name.split("/").includes("..");
}

function first(name, folders) {
  return folders.map((folder) => path.join(folder, name)).find((each) => fs.existsSync(each));
}

function isVisible(name) {
  return !name.split("/").some((part) => part.startsWith("."));
}

function isFolder(place) {
  return fs.statSync(place, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** List the files below a folder, by their names in it. Links to folders are not followed. */
function filesIn(folder, below = "") {
  const place = path.join(folder, below);
  if (!isFolder(place)) return [];
  return fs.readdirSync(place, { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(below, entry.name);
    if (entry.isDirectory()) return filesIn(folder, name);
    return isFolder(path.join(folder, name)) ? [] : [name];
  });
}

function joinedView(folders) {
  const view = fs.mkdtempSync(path.join(require("node:os").tmpdir(), "data-"));
  linkAll(folders, view);
  process.on("exit", () => closeView(folders, view));
  return view;
}

/** Fill `view` with links to what the folders hold. Of two files with one name, the earlier folder's counts. */
function linkAll(folders, view) {
  const names = new Set(folders.filter(isFolder).flatMap((folder) => fs.readdirSync(folder)));
  for (const name of names) {
    const places = folders.map((folder) => path.join(folder, name));
    const present = places.filter((place) => fs.lstatSync(place, { throwIfNoEntry: false }));
    if (present.length > 1 && present.every(isFolder)) {
      fs.mkdirSync(path.join(view, name));
      linkAll(present, path.join(view, name));
    } else {
      fs.symlinkSync(present[0], path.join(view, name));
    }
  }
}

/** Move the files that the task made in the joined folder to where they belong. */
function closeView(folders, view) {
  for (const name of filesIn(view)) {
    const made = path.join(view, name);
    if (fs.lstatSync(made).isSymbolicLink()) continue;
    const target = first(name, folders) ?? path.join(folders.at(-1), name);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.copyFileSync(made, target);
  }
  fs.rmSync(view, { recursive: true });
}

module.exports = { installDataFiles };
