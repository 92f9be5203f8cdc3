import { createReadStream, readFileSync, statSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UserError } from "../../model/util/errors.ts";

export const STANDARD_INPUT = "-";
const MAX_FILE_MIB = 64;
/** A stream costs many times as much to set up as a file of this size does to read. */
const SMALL_FILE_BYTES = 2 ** 18;

const FAILURES: Record<string, string> = {
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
  EACCES: "permission denied",
  EISDIR: "is a link to a folder; name the folder itself",
};

const TRANSIENT_FAILURES = ["EMFILE", "ENFILE", "ENOMEM", "EAGAIN", "EINTR", "EBUSY", "EIO", "ESTALE", "ETIMEDOUT"];

/** Why a file could not be read, without the system call's name. */
export function describeFailure(error: unknown): string {
  return FAILURES[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
}

/** Whether a failure may clear without an edit, as a lack of descriptors does, because the file is not its cause. */
export function isTransient(error: unknown): boolean {
  return TRANSIENT_FAILURES.includes((error as NodeJS.ErrnoException).code ?? "");
}

/** The path itself if it is not a folder; else the manifests in it and below it, by name. */
export async function listFiles(path: string): Promise<string[]> {
  if (path === STANDARD_INPUT || !(await stat(path)).isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true });
  const files: string[] = [];
  // Joining is slow, so it is done once for the folder.
  const prefix = join(path, "_").slice(0, -1);
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    // Skip dot names: editors keep their locks there, and a mounted ConfigMap keeps a second copy of each file.
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    if (entry.isDirectory()) for (const file of await listFiles(prefix + entry.name)) files.push(file);
    else if (isManifestName(entry.name)) files.push(prefix + entry.name);
  }
  return files;
}

export function isManifestName(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

/** A string that changes whenever the file does. Undefined if the path is missing or not a regular file. */
export function stampOf(file: string): string | undefined {
  try {
    const found = statSync(file);
    return found.isFile() ? [found.ino, found.size, found.mtimeMs, found.ctimeMs].join(" ") : undefined;
  } catch {
    return undefined;
  }
}

/** Reads no further than the size limit, so that a pipe or a huge file costs nothing. */
export async function readText(file: string): Promise<string> {
  const found = file === STANDARD_INPUT ? undefined : statSync(file);
  if (found?.isFile() && found.size > 0 && found.size <= SMALL_FILE_BYTES) return decode(readFileSync(file));
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of file === STANDARD_INPUT ? process.stdin : createReadStream(file)) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_FILE_MIB * 2 ** 20)
      throw new UserError(`is larger than ${MAX_FILE_MIB} MiB; split it into several files`);
  }
  return decode(Buffer.concat(chunks));
}

function decode(bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes);
  // The decoder marks bad bytes with U+FFFD. Refuse the file, because guessing its encoding could corrupt a value.
  const bad = text.search(/[\0\uFFFD]/);
  if (bad >= 0) {
    const line = text.slice(0, bad).split("\n").length;
    throw new UserError(`line ${line} is not ${encoding.toUpperCase()} text; save the file as UTF-8`);
  }
  // Joining files leaves byte order marks at the start of later lines.
  return text.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, "");
}

/**
 * Finds the encoding from the byte order mark, or else from the first character's zero byte (YAML 1.2, section 5.2).
 */
function encodingOf([first, second]: Buffer): "utf-8" | "utf-16le" | "utf-16be" {
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  return (first === 0xfe && second === 0xff) || first === 0 ? "utf-16be" : "utf-8";
}
