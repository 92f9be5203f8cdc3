// Compiles the regular expressions that users write, for an engine that takes linear time.

import { RE2JS, RE2JSException } from "re2js";

/** These bound the time to compile an expression, and the time that it takes for each character. */
export const MAX_LENGTH = 1024;
const MAX_SIZE = 10_000;
/** Bounds the time that compiling one object's expressions can take. */
export const MAX_TOTAL_SIZE = 50_000;

/** A measure of the work to compile an expression. */
export function expressionSize(source: string): number {
  return source.length > MAX_LENGTH ? MAX_SIZE : Math.min(writtenOutLength(source), MAX_SIZE);
}

/** About how long an expression is with its counted repetitions written out. It errs on the high side. */
function writtenOutLength(source: string): number {
  let size = source.length;
  let factor = 1;
  for (const [, group, least, most] of source.matchAll(/(\))?\{(\d+)(?:,(\d*))?\}/g)) {
    const count = Math.max(1, Number(most || least));
    if (group) factor *= count;
    else size += count;
  }
  return size * factor;
}

/** Returns why, if the expression cannot be run. */
export function compileExpression(source: string): RE2JS | string {
  if (source.length > MAX_LENGTH || writtenOutLength(source) > MAX_SIZE) return "it is too large";
  // Ignoring case in a range of code points takes long to compile.
  if (source.includes("\\x{")) return "it names a code point";
  if (/\(\?[a-zA-Z]*i/.test(source) && /\[.*-[^\0-\xff]/s.test(source))
    return "it ignores case in a range past Latin-1";
  try {
    return RE2JS.compile(source, RE2JS.DISABLE_UNICODE_GROUPS);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    return /\(\?<?[=!]/.test(source) ? "it looks ahead or behind" : error.message.replace("error parsing regexp: ", "");
  }
}
