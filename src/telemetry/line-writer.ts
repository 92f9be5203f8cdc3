import { writeSync } from "node:fs";

export const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;
/** How long the exit waits for a reader that is behind. */
const EXIT_TIMEOUT_MS = 5_000;
const RETRY_MS = 10;
/** A backlog is written this many lines at a time, so that writing it does not hold up requests. */
const MOST_LINES_AT_ONCE = 500;

/**
 * Writes lines to standard output or error without waiting for whoever reads them. What the reader does not take at
 * once is kept, up to a bound. Past that the oldest lines are dropped, because the last ones before an exit matter
 * most.
 */
export class LineWriter {
  readonly #fd: number;
  readonly #describeGap: (lines: number) => string;
  readonly #backlog: Buffer[] = [];
  #backlogBytes = 0;
  /** The rest of the line that is being written. It is never dropped, so the reader sees only whole lines. */
  #partialLine: Buffer | undefined;
  #dropped = 0;
  #retryDue = false;

  /**
   * Takes a stream and not a descriptor, because Bun makes a pipe or socket non-blocking when it opens the stream. The
   * stream's own `write` is not used: it buffers without bound, whatever `writableLength` says, and loses that at exit.
   */
  constructor(stream: { fd: number }, describeGap = (lines: number): string => `[${lines} lines dropped]`) {
    this.#fd = stream.fd;
    this.#describeGap = describeGap;
    process.on("exit", () => this.#finish());
  }

  write(line: string): void {
    const bytes = Buffer.from(`${line}\n`);
    this.#backlog.push(bytes);
    this.#backlogBytes += bytes.length;
    while (this.#backlogBytes > MAX_BACKLOG_BYTES && this.#takeOldest()) this.#dropped++;
    this.#catchUp();
  }

  #catchUp(): void {
    if (this.#flush() || this.#retryDue) return;
    this.#retryDue = true;
    // This is a real timer and not the `Clock`, because the reader is another process, which no test can simulate.
    setTimeout(() => {
      this.#retryDue = false;
      this.#catchUp();
    }, RETRY_MS).unref();
  }

  #finish(): void {
    const deadlineMs = performance.now() + EXIT_TIMEOUT_MS;
    while (!this.#flush() && performance.now() < deadlineMs) Bun.sleepSync(1);
  }

  /** Returns false if more is left to write. */
  #flush(): boolean {
    for (let count = 0; count < MOST_LINES_AT_ONCE; count++) {
      const reportsGap = !this.#partialLine && this.#dropped > 0;
      const bytes = reportsGap
        ? Buffer.from(`${this.#describeGap(this.#dropped)}\n`)
        : (this.#partialLine ?? this.#takeOldest());
      if (!bytes) return true;
      const written = this.#writeSome(bytes);
      if (reportsGap && written === 0) return false;
      if (reportsGap) this.#dropped = 0;
      this.#partialLine = written < bytes.length ? bytes.subarray(written) : undefined;
      if (this.#partialLine) return false;
    }
    return false;
  }

  #takeOldest(): Buffer | undefined {
    const bytes = this.#backlog.shift();
    this.#backlogBytes -= bytes?.length ?? 0;
    return bytes;
  }

  #writeSome(bytes: Buffer): number {
    try {
      return writeSync(this.#fd, bytes);
    } catch (error) {
      // A full disk or a closed pipe must not stop the traffic, and there is nowhere left to report it.
      return (error as NodeJS.ErrnoException).code === "EAGAIN" ? 0 : bytes.length;
    }
  }
}
