// The forms of a path that routes of ingress-nginx need. In all of them, each character stands for one byte.

import { escapeByte, isPlain, MAX_AMBIGUOUS_LENGTH, resolveDots } from "./path.ts";
import { pathOf, queryOf } from "./request.ts";

const ESCAPE = /%[0-9a-f]{2}/gi;

/** What nginx matches and rewrites: escapes are decoded once, slashes merged, and dot segments resolved. */
export function decodedPath(path: string): string {
  return isPlain(path) ? path : withoutDots(path.replace(ESCAPE, byteOf)).path;
}

/**
 * A spelling that means the same to nginx, and has fewer readings. Escaped dots and slashes stay, because decoding
 * them would change what the path means to an application. Returns nothing if the path is tidy, or nginx refuses it.
 */
export function tidyTarget(target: string): string | undefined {
  const path = pathOf(target);
  if (!path.startsWith("/") || path.length > MAX_AMBIGUOUS_LENGTH) return undefined;
  const tidy = withoutDots(decodeOnly(path, /[\w~-]/));
  return tidy.climbs || tidy.path === path ? undefined : tidy.path + queryOf(target);
}

/**
 * What an expression is matched against. An escape that a client need not make stays, as does `%2F`: an application
 * that does not decode takes such a path for another one, and the router must see that difference. A final line feed
 * goes, because in nginx `$` matches before one.
 */
export function expressionSubject(path: string): string {
  return path.includes("%") ? decodeOnly(path, /[^\w.~/%-]/).replace(/\n$/, "") : path;
}

/** Escapes the bytes that nginx escapes in a path that it has rewritten. */
export function escapePath(bytes: string): string {
  return bytes.replace(/[^!-~]|["#%<>?\\^`{|}]/g, escapeByte);
}

export function escapeParameter(bytes: string): string {
  return escapePath(bytes).replace(/[&+;]/g, escapeByte);
}

function decodeOnly(path: string, wanted: RegExp): string {
  return path.replace(ESCAPE, (found) => (wanted.test(byteOf(found)) ? byteOf(found) : found));
}

function byteOf(escaped: string): string {
  return String.fromCharCode(parseInt(escaped.slice(1), 16));
}

function withoutDots(path: string): { path: string; climbs: boolean } {
  return resolveDots(path.replace(/\/{2,}/g, "/").replace(/\/\.\.?$/, "$&/"));
}
