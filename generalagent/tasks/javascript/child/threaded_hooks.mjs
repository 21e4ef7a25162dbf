// The same hooks for Node before 22.15, which runs them in a thread of their own.
import shared from "./hooks.cjs";

const given = {};

export function initialize(data) {
  Object.assign(given, data);
}

export function resolve(...parameters) {
  return shared.hooksFor(given).resolve(...parameters);
}

export function load(...parameters) {
  return shared.hooksFor(given).load(...parameters);
}
