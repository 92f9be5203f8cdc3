/**
 * The target is forwarded byte for byte, and applications disagree on what a path such as `/public/..%2fadmin` means.
 * So instead of choosing one meaning, the router lists them all and refuses the request unless they share a route.
 */
import type { PathMatch } from "../model/routing/route.ts";

/** Bounds on the work that one path can cause. A path that exceeds one is refused. */
export const MAX_AMBIGUOUS_LENGTH = 8 * 1024;
const MAX_READINGS = 64;
const MAX_READING_CHARACTERS = 32 * 1024;

const NOT_PLAIN = /[%\\;#]|[^!-~]|\/[./]/;
const ESCAPES = Array.from({ length: 256 }, (_, byte) => `%${byte.toString(16).padStart(2, "0").toUpperCase()}`);

/** Whether every application reads this path the same way. */
export function isPlain(path: string): boolean {
  return !NOT_PLAIN.test(path);
}

/** One spelling for bytes that no application treats specially: spaces and non-ASCII escaped, hex in upper case. */
export function canonicalPath(bytes: string): string {
  return bytes.replace(/%(?:[a-f][0-9a-fA-F]|[0-9A-F][a-f])|[^!-~]/g, (found) =>
    found.length === 1 ? escapeByte(found) : found.toUpperCase(),
  );
}

export function escapeByte(character: string): string {
  return ESCAPES[character.charCodeAt(0)] ?? character;
}

/** A path from a manifest, as it would be sent. */
export function encodePath(text: string): string {
  return canonicalPath(Buffer.from(text).toString("latin1"));
}

/** What requests are compared with. A prefix has no final slash, so the prefix `/` is "". */
export function comparedPath({ type, value }: PathMatch): string {
  if (type === "regex" || type === "full-regex" || type === "grpc") return value;
  const path = encodePath(value);
  return type === "prefix" ? path.replace(/\/+$/, "") : path;
}

/** What servers and frameworks do to a path before they resolve its dot segments, in any order and number. */
const STEPS: readonly ((path: string) => string)[] = [
  (path) => path.replace(/%(2[1-9a-f]|[3-6][0-9a-f]|7[0-9a-e])/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
  // URL parsers decode the dots of a dot segment, and nothing else.
  (path) => path.replace(/%2e/gi, "."),
  (path) => path.replace(/%2f/gi, "/"),
  (path) => path.replaceAll("\\", "/"),
  (path) => path.replace(/\/{2,}/g, "/"),
  (path) => path.replace(/;[^/]*/g, ""),
  (path) => path.replace(/(?:[#?]|%00).*/s, ""),
  // Parsed as a relative URL, `//name/path` names a host.
  (path) => path.replace(/^\/{2,}[^/]*\/?/, "/"),
];

export interface PathReadings {
  paths: Set<string>;
  /** In some reading, `..` goes above the start. */
  climbs: boolean;
}

/** Every way to read `path`, itself included, or nothing if there are too many. */
export function readingsOf(path: string): PathReadings | undefined {
  const readings: PathReadings = { paths: new Set([path]), climbs: false };
  const limit = Math.min(MAX_READINGS, MAX_READING_CHARACTERS / path.length);
  // Iterating a set also visits what is added meanwhile.
  for (const reading of readings.paths) {
    for (const step of STEPS) readings.paths.add(step(reading));
    if (reading.includes("/.")) {
      const resolved = resolveDots(reading);
      readings.paths.add(resolved.path);
      // After a final dot segment RFC 3986 leaves a slash, and libraries for file paths do not.
      if (/\/\.\.?$/.test(reading)) readings.paths.add(`${resolved.path}/`);
      readings.climbs ||= resolved.climbs;
    }
    if (readings.paths.size > limit) return undefined;
  }
  return readings;
}

export function resolveDots(path: string): { path: string; climbs: boolean } {
  const kept: string[] = [];
  let climbs = false;
  for (const segment of path.split("/").slice(1)) {
    if (segment === "..") climbs = kept.pop() === undefined || climbs;
    else if (segment !== ".") kept.push(segment);
  }
  return { path: kept.map((segment) => `/${segment}`).join(""), climbs };
}
