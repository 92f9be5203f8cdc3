// Loaded before every test file. `toMatchObject` compares only the properties of its pattern, so a pattern that keeps
// its content elsewhere matches anything, and the assertion checks nothing. This makes such a pattern an error.
import { expect } from "bun:test";

const OPAQUE = [Map, Set, Date, Error];
const matchers = Object.getPrototypeOf(expect());
const { toMatchObject } = matchers;

matchers.toMatchObject = function (pattern) {
  if (Object.prototype.toString.call(pattern).startsWith("[object Expect"))
    throw new TypeError("toMatchObject ignores a matcher that is its whole pattern: use toEqual");
  refuseOpaque(pattern);
  return toMatchObject.call(this, pattern);
};

function refuseOpaque(pattern) {
  const kind = OPAQUE.find((type) => pattern instanceof type);
  if (kind) throw new TypeError(`toMatchObject ignores the content of a ${kind.name}: use toEqual`);
  if (Array.isArray(pattern) || pattern?.constructor === Object) Object.values(pattern).forEach(refuseOpaque);
}
