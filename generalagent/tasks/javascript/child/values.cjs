// Writes a value as the JSON that `tasks/results.py` reads. What JSON.stringify would lose is kept, or refused by name.
"use strict";

const TAG = "\0";
const MOST_DIGITS = 4300; // that Python reads as one integer
const DEEPEST = 200;
const BOXED = ["String", "Number", "Boolean", "BigInt"];

class NoFormError extends Error {
  static tooLarge(limit) {
    return new NoFormError(`it is over ${limit / 1e6} MB as JSON`);
  }
}

class Writer {
  constructor(name, limit) {
    this.name = name;
    this.limit = limit;
    this.size = 0;
    this.steps = [];
    this.open = new Set();
  }

  write(value) {
    if (typeof value !== "object" || value === null) return this.counted(this.primitive(value));
    if (this.open.has(value)) throw this.refusal("holds itself");
    if (this.open.size > DEEPEST) throw new NoFormError(`the ${this.name} is nested too deeply`);
    this.counted("[]");
    this.open.add(value);
    const text = this.object(value);
    this.open.delete(value);
    return text;
  }

  /** A generator may never end, so the size is checked on the way. */
  counted(text) {
    this.size += text.length;
    if (this.size > this.limit) throw NoFormError.tooLarge(this.limit);
    return text;
  }

  primitive(value) {
    if (value === undefined) return "null";
    if (typeof value === "number") return number(value);
    if (typeof value === "function" || typeof value === "symbol") throw this.noForm(typeof value);
    if (typeof value !== "bigint") return JSON.stringify(value);
    const digits = String(value);
    if (digits.length > MOST_DIGITS) throw this.refusal(`is a BigInt of over ${MOST_DIGITS} digits; return it as text`);
    return digits;
  }

  object(value) {
    const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (Array.isArray(value)) return this.sequence(value);
    if (value instanceof Date) return date(value);
    if (value instanceof Map) return this.pairs(value);
    if (BOXED.includes(kind)) return this.write(value.valueOf());
    if (Buffer.isBuffer(value)) throw this.noForm("Buffer");
    if (typeof value.toJSON === "function") return this.write(value.toJSON());
    if (kind === "URLSearchParams" || kind === "Headers") return this.pairs(value);
    if (typeof value[Symbol.iterator] === "function") return this.sequence(value);
    if (kind !== "Object") throw this.noForm(kind, kind === "Promise" ? ". Is an await missing?" : "");
    return this.record(value);
  }

  /** An instance gives its public fields, and those of its getters. One with neither has only private state. */
  record(value) {
    const names = [...new Set([...Object.keys(value), ...gettersOf(value)])];
    const isPlain = [null, Object.prototype].includes(Object.getPrototypeOf(value));
    if (!isPlain && names.length === 0) throw this.noForm(value.constructor?.name || "Object");
    if (names.includes(TAG)) return this.pairs(names.map((name) => [name, value[name]]));
    const members = names.map((name) => `${this.write(name)}:${this.at(name, value[name])}`);
    return `{${members.join(",")}}`;
  }

  sequence(items) {
    const written = [];
    for (const item of items) written.push(this.at(written.length, item));
    return `[${written.join(",")}]`;
  }

  pairs(entries) {
    const written = [];
    for (const [key, item] of entries) written.push(`[${this.write(key)},${this.at(key, item)}]`);
    return tagged("pairs", `[${written.join(",")}]`);
  }

  at(step, value) {
    this.steps.push(step);
    const text = this.write(value);
    this.steps.pop();
    return text;
  }

  noForm(kind, advice = "") {
    return this.refusal(`is of type ${kind}, which has no JSON form${advice}`);
  }

  refusal(fault) {
    const shown = (step) => (typeof step === "string" ? JSON.stringify(step) : typeof step === "object" ? "…" : step);
    const place = this.steps.map((step) => `[${shown(step)}]`).join("");
    return new NoFormError(`${this.name}${place} ${fault}`);
  }
}

function gettersOf(value) {
  const names = [];
  let prototype = Object.getPrototypeOf(value);
  while (prototype !== null && prototype !== Object.prototype) {
    const members = Object.entries(Object.getOwnPropertyDescriptors(prototype));
    names.push(...members.filter(([, member]) => member.get).map(([name]) => name));
    prototype = Object.getPrototypeOf(prototype);
  }
  return names;
}

function tagged(kind, content) {
  return `{${JSON.stringify(TAG)}:["${kind}",${content}]}`;
}

function number(value) {
  if (!Number.isFinite(value)) return tagged("float", `"${value}"`);
  // Written out, it would read as an exact integer with digits that it does not have.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
}

function date(value) {
  if (Number.isNaN(value.getTime())) return "null";
  const text = JSON.stringify(value.toISOString());
  const fitsPython = value.getUTCFullYear() >= 1 && value.getUTCFullYear() <= 9999;
  return fitsPython ? tagged("datetime", text) : text;
}

/** Throws NoFormError, which says where in `name` the value lies that has no form. */
function toJSON(value, name, limit) {
  return new Writer(name, limit).write(value);
}

module.exports = { NoFormError, toJSON };
