// Hooks for Node's loader: the module at `url` has the given `source`, and `.js` files in `folders` are ES modules.
"use strict";

function hooksFor({ url, source, folders = [] }) {
  const isOwnModule = (each) => each.endsWith(".js") && folders.some((folder) => each.startsWith(folder));
  return {
    resolve(specifier, context, next) {
      return specifier === url ? { url, shortCircuit: true } : next(specifier, context);
    },
    load(each, context, next) {
      if (each === url) return { format: "module", source, shortCircuit: true };
      return next(each, isOwnModule(each) ? { ...context, format: "module" } : context);
    },
  };
}

module.exports = { hooksFor };
