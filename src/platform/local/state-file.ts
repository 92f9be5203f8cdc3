import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Logger } from "../../model/logger.ts";
import type { RecordReader, RecordStorage } from "../../model/records.ts";
import { messageOf, UserError } from "../../model/util/errors.ts";
import type { LocalPlatformOptions } from "./local-platform.ts";

/**
 * One file for each set of manifest paths. Services that come from no file are known by their folder and names.
 * Absent for a user with no home folder, as in a container that runs under an arbitrary user ID.
 */
export function defaultStatePath(
  { paths = [], services = [] }: Pick<LocalPlatformOptions, "paths" | "services">,
  { XDG_STATE_HOME = "" } = process.env,
  home = homedir,
): string | undefined {
  const names = [...paths, ...services.map(({ metadata }) => `#${metadata.name}`)].map((path) => resolve(path));
  const hash = createHash("sha256").update([...new Set(names)].sort().join("\0"));
  try {
    // The XDG Base Directory Specification has a relative path ignored.
    const folder = isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(home(), ".local/state");
    return join(folder, "rouse", `${hash.digest("hex").slice(0, 16)}.json`);
  } catch {
    return undefined;
  }
}

const SHORTEST_INTERVAL_MS = 60_000;
/** Each write is of the whole file, so with thousands of Services they are further apart, to keep idle CPU low. */
const INTERVAL_MS_PER_SERVICE = 20;

/** The records as one file. It is read again before each write, because another gateway may share it. */
export class StateFile implements RecordStorage {
  readonly shards = 1;
  readonly #path: string;
  readonly #logger: Logger;
  readonly #countServices: () => number;
  #reader: RecordReader | undefined;
  #text = "";

  constructor(path: string, logger: Logger, countServices: () => number) {
    this.#path = resolve(path);
    this.#logger = logger;
    this.#countServices = countServices;
  }

  get intervalMs(): number {
    return Math.max(SHORTEST_INTERVAL_MS, this.#countServices() * INTERVAL_MS_PER_SERVICE);
  }

  place(): string {
    return this.#path;
  }

  async open(reader: RecordReader): Promise<void> {
    this.#reader = reader;
    try {
      this.#deliver(await this.#read());
      reader.loaded();
    } catch (error) {
      const fields = { place: this.#path, error: messageOf(error) };
      this.#logger.warn("cannot open the state file, so savings and predictions will not survive a restart", fields);
    }
  }

  async update(_: number, render: () => string | undefined): Promise<void> {
    this.#deliver(await this.#read());
    const text = render();
    if (text === undefined) return;
    await mkdir(dirname(this.#path), { recursive: true, mode: 0o700 });
    // Renaming onto a symbolic link would replace the link.
    const path = await realpath(this.#path).catch(() => this.#path);
    const temporary = `${path}.${randomUUID()}.tmp`;
    try {
      await writeFile(temporary, text, { mode: 0o600, flush: true });
      await rename(temporary, path);
    } finally {
      await rm(temporary, { force: true });
    }
    this.#deliver(text);
  }

  close(): void {}

  async #read(): Promise<string> {
    try {
      // A device such as /dev/null must not be replaced, and reading a pipe may never end.
      if (!(await stat(this.#path)).isFile()) throw new UserError("it is not a regular file");
      return await readFile(this.#path, "utf8");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return "";
      throw error;
    }
  }

  #deliver(text: string): void {
    if (text !== this.#text) this.#reader?.read(0, text);
    this.#text = text;
  }
}
