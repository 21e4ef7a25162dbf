// Rebuilds an argument from its type's name and its content, as the runner sends them.
"use strict";

const HAS_OFFSET = /[+-]\d\d:\d\d$/;
const TOO_FINE = /\.\d{3}(?!000)\d/;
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
  const date = new Date(HAS_OFFSET.test(text) ? text : `${text}Z`);
  if (TOO_FINE.test(text) || Number.isNaN(date.getTime())) {
    throw new RangeError(`a Date cannot hold ${text}. It has milliseconds, and a zone of whole minutes`);
  }
  return date;
}

/** Put a function's arguments in its order. Those with the names in `leading` were given by place, not by name. */
function inOrder({ name, parameters, needed, takes_more: takesMore }, named, leading) {
  const refusal = (fault) => new TypeError(`${name}(${parameters.join(", ")}) ${fault}`);
  if (leading.length > parameters.length && !takesMore) throw refusal(`takes at most ${parameters.length} arguments`);
  const given = leading.map((each) => named.get(each));
  for (const [parameter, value] of named) {
    if (leading.includes(parameter)) continue;
    const place = parameters.indexOf(parameter);
    if (place < 0) throw refusal(`has no parameter ${parameter}`);
    if (place < leading.length) throw refusal(`got two values for ${parameter}`);
    given[place] = value;
  }
  const missing = needed.filter((each) => given[parameters.indexOf(each)] === undefined);
  if (missing.length > 0) throw refusal(`needs ${missing.join(", ")}`);
  return given;
}

module.exports = { inOrder, rebuild };
