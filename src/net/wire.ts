import type { ByteStream, ByteStreamReader } from "../http/byte-stream.ts";
import { NO_BYTES, Output } from "../http/output.ts";
import { UNLIMITED_WORK } from "../http/work.ts";
import { freeRead } from "./reads.ts";
import { freshWork, noteWork, type Postponed, turn, waitForTurn } from "./turns.ts";

/** The part of a socket that a wire needs. Bun's sockets fit as they are. */
export interface Transport {
  /** Returns how much it took, keeping no reference to `bytes`; negative once closed. */
  write(bytes: Buffer, offset: number, length: number): number;
  pause(): void;
  resume(): void;
  /** Sends FIN, and goes on reading. */
  shutdown(): void;
  close(): void;
  /** Closes with a reset. */
  terminate(): void;
  setKeepAlive?(enable: boolean, initialDelayMs: number): unknown;
}

/** After this much silence TCP asks whether the other end still exists, so a dead stream does not count as load. */
export const KEEP_ALIVE_PROBE_MS = 60_000;

/** What has arrived and waits for a later turn. The reader hears of the end and the close after the reads. */
interface Unread {
  readonly reads: { bytes: Buffer; start: number }[];
  ended: boolean;
  closed: { failed: boolean } | undefined;
}

interface Unsent {
  readonly bytes: Buffer;
  start: number;
  readonly end: number;
}

const BUFFER_BYTES = 128 * 1024;
const MAX_LENT_BUFFERS = 64;

const spareBuffers: Buffer[] = [];
const unflushed: Wire[] = [];
let flushScheduled = false;

function flushAll(): void {
  for (let index = 0; index < unflushed.length; index++) (unflushed[index] as Wire).flush();
  unflushed.length = 0;
}

function flushAtEndOfTurn(): void {
  flushScheduled = false;
  flushAll();
}

/**
 * A buffered socket. What is written in one turn of the event loop leaves in one system call, from a buffer that
 * is only borrowed for that turn, so an idle connection holds none. Writing never calls the reader back.
 * Reserving on one wire may flush the others: finish a frame before you write elsewhere.
 */
export class Wire extends Output implements ByteStream, Postponed {
  /** The reader's work budget. The reader spends it, and calls `postpone` when none is left. */
  work = UNLIMITED_WORK;
  /** What the socket has not taken yet. While there is any, whoever produces it should pause. */
  backlogBytes = 0;
  sentBytes = 0;
  /** Called with any exception in the work for this connection. */
  onFault: (error: unknown) => void = console.error;
  /** Why the other end refused a TLS handshake that this end had already finished. Set before the close. */
  handshakeError: string | undefined;
  #backlog: Unsent[] | undefined;
  #afterBacklog: "shutdown" | "close" | undefined;
  #writable = true;
  #open = true;
  #paused = false;
  /** Bun reports the close from inside `terminate`, and with no error. */
  #wasReset = false;
  #turn = -1;
  #unread: Unread | undefined;

  constructor(
    readonly transport: Transport,
    public reader: ByteStreamReader,
  ) {
    super();
  }

  get congested(): boolean {
    return this.backlogBytes > 0;
  }

  get reading(): boolean {
    return this.#open && !this.#paused && this.#unread === undefined;
  }

  /** The memory of the reads that wait for a later turn. */
  get postponedBytes(): number {
    return this.#unread?.reads.reduce((sum, { bytes }) => sum + bytes.length, 0) ?? 0;
  }

  /** The transport calls this with each read. */
  receive(bytes: Buffer): void {
    if (this.#unread !== undefined) {
      this.#unread.reads.push({ bytes, start: 0 });
      return;
    }
    if (this.#turn !== turn) this.work = freshWork();
    this.#turn = turn;
    const { work } = this;
    this.reader.received(bytes, 0);
    noteWork(work - this.work);
  }

  postpone(bytes: Buffer, start: number): void {
    if (!this.#open) return;
    if (this.#unread === undefined) {
      if (!this.#paused) this.transport.pause();
      this.#unread = { reads: [], ended: false, closed: undefined };
      waitForTurn(this);
    }
    this.#unread.reads.unshift({ bytes, start });
  }

  freeRead(bytes: Buffer): void {
    freeRead(bytes);
  }

  continueReading(work: number): void {
    this.work = work;
    this.#turn = turn;
    try {
      this.#readPostponed();
    } catch (error) {
      this.fault(error);
    }
  }

  override reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    this.flush();
    if (unflushed.length >= MAX_LENT_BUFFERS) flushAll();
    this.bytes =
      count > BUFFER_BYTES ? Buffer.allocUnsafe(count) : (spareBuffers.pop() ?? Buffer.allocUnsafe(BUFFER_BYTES));
    unflushed.push(this);
    if (!flushScheduled) setImmediate(flushAtEndOfTurn);
    flushScheduled = true;
  }

  /** A large range is sent without being copied into the buffer first. */
  override write(source: Buffer, start: number, end: number): boolean {
    if (end - start <= (this.length > 0 ? BUFFER_BYTES - this.length : BUFFER_BYTES / 8)) {
      return super.write(source, start, end);
    }
    this.flush();
    const sentTo = this.#send(source, start, end);
    if (sentTo === end) return true;
    // A view of its last part would keep the whole of a large read alive.
    const copies = sentTo * 4 > source.length * 3;
    if (copies) this.#keep(Buffer.copyBytesFrom(source, sentTo, end - sentTo), 0, end - sentTo);
    else this.#keep(source, sentTo, end);
    return copies;
  }

  /** Sends now what would be sent at the end of this turn. */
  flush(): void {
    const { bytes, length } = this;
    if (bytes === NO_BYTES) return;
    this.bytes = NO_BYTES;
    this.length = 0;
    const sentTo = length > 0 ? this.#send(bytes, 0, length) : 0;
    if (sentTo < length) this.#keep(Buffer.copyBytesFrom(bytes, sentTo, length - sentTo), 0, length - sentTo);
    if (bytes.length === BUFFER_BYTES) spareBuffers.push(bytes);
  }

  pause(): void {
    if (this.reading) this.transport.pause();
    this.#paused = true;
  }

  resume(): void {
    if (this.#paused && this.#open && this.#unread === undefined) this.transport.resume();
    this.#paused = false;
  }

  shutdown(): void {
    this.#finish("shutdown");
  }

  close(): void {
    this.#finish("close");
  }

  reset(): void {
    if (!this.#open) return;
    this.#unread = undefined;
    this.#wasReset = true;
    this.transport.terminate();
    this.transportClosed(true);
  }

  /** Handles an exception from the reader. That is a bug, and it costs one connection instead of the process. */
  fault(error: unknown): void {
    this.onFault(error);
    try {
      this.reset();
    } catch (another) {
      this.onFault(another);
    }
  }

  /** The transport calls this when it can take more. */
  sendBacklog(): void {
    const backlog = this.#backlog;
    if (!backlog) return;
    for (let unsent = backlog[0]; unsent; unsent = backlog[0]) {
      const taken = this.transport.write(unsent.bytes, unsent.start, unsent.end - unsent.start);
      if (taken <= 0) return;
      unsent.start += taken;
      this.sentBytes += taken;
      this.backlogBytes -= taken;
      if (unsent.start < unsent.end) return;
      backlog.shift();
    }
    this.#backlog = undefined;
    if (this.#afterBacklog) this.#finish(this.#afterBacklog);
    if (this.#open) this.reader.drained();
  }

  /** The transport calls this when the other end will send no more. */
  transportEnded(): void {
    if (this.#unread === undefined) this.reader.ended();
    else this.#unread.ended = true;
  }

  /** The transport calls this when it has closed. */
  transportClosed(failed: boolean): void {
    if (!this.#open) return;
    this.#writable = false;
    if (this.#unread !== undefined) {
      this.#unread.closed ??= { failed };
      return;
    }
    this.#open = false;
    this.#backlog = undefined;
    this.backlogBytes = 0;
    this.reader.closed(failed || this.#wasReset);
  }

  #readPostponed(): void {
    const unread = this.#unread;
    if (unread === undefined) return;
    while (this.work > 0) {
      const read = unread.reads.shift();
      if (read === undefined) break;
      this.reader.received(read.bytes, read.start);
      if (this.#unread === undefined) return;
    }
    if (unread.reads.length > 0) {
      waitForTurn(this);
      return;
    }
    this.#unread = undefined;
    if (unread.ended) this.reader.ended();
    if (unread.closed) this.transportClosed(unread.closed.failed);
    else if (this.reading && !unread.ended) this.transport.resume();
  }

  /** Returns how far it got. Bytes for a closed socket count as sent: the reader hears of the close anyway. */
  #send(bytes: Buffer, start: number, end: number): number {
    if (!this.#writable) return end;
    if (this.#backlog) return start;
    const taken = this.transport.write(bytes, start, end - start);
    if (taken < 0) return end;
    this.sentBytes += taken;
    return start + taken;
  }

  #keep(bytes: Buffer, start: number, end: number): void {
    this.#backlog ??= [];
    this.#backlog.push({ bytes, start, end });
    this.backlogBytes += end - start;
  }

  #finish(how: "shutdown" | "close"): void {
    this.flush();
    if (!this.#open) return;
    this.#writable = false;
    if (this.#afterBacklog !== "close") this.#afterBacklog = how;
    if (this.#backlog) return;
    if (how === "shutdown") this.transport.shutdown();
    else {
      this.#unread = undefined;
      this.transport.close();
      this.transportClosed(false);
    }
  }
}
