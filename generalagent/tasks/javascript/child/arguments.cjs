// Rebuilds an argument from its type's name and its content, as the runner sends them.
"use strict";

const HAS_OFFSET = /[+-]\d\d:\d\d$/;
const SPECIAL_NUMBERS = { nan: NaN, inf: Infinity, "-inf": -Infinity };

function rebuild([kind, content]) {
  switch (kind) {
    case "list":
    case "tuple":
      return content.map(rebuild);
    case "set":
      return new Set(content.map(rebuild));
    case "dict":
      return objectOrMap(content.map(rebuild));
    case "date":
      return new Date(content);
    case "datetime":
      return moment(content);
    case "int":
      return BigInt(content);
    case "float":
      return SPECIAL_NUMBERS[content];
    default: // a Path and a Decimal stay text
      return content;
  }
}

function objectOrMap(pairs) {
  return pairs.every(([key]) => typeof key === "string") ? Object.fromEntries(pairs) : new Map(pairs);
}

/** A time with no zone is in UTC, as a bare date is, so that a task means the same on every machine. */
function moment(text) {
  return new Date(HAS_OFFSET.test(text) ? text : `${text}Z`);
}

module.exports = { rebuild };
