// HTTP/1.1 framing (RFC 9112), strictly: lines end in CRLF, nothing is folded, and nothing is guessed. Bytes are
// parsed where they arrived; only a line that is split between two reads is copied. A line is judged once it is
// complete, so any split of the same bytes gives the same events.

import { Field, nameAt } from "../field.ts";
import { COLON, CR, LF, SPACE, TAB, TOKEN } from "../grammar.ts";
import { MAX_HEAD_BYTES, MAX_HEAD_FIELDS } from "../head.ts";
import { Output } from "../output.ts";
import { suitsTrailers } from "../protected-fields.ts";
import { skipFieldValue } from "../words.ts";
import { HEAD_WORK, UNLIMITED_WORK, type WorkBudget } from "../work.ts";

export type DecodeError = "bad-request" | "head-too-large";

export interface MessageListener<Head> {
  onHead(head: Head): void;
  onData(bytes: Buffer, start: number, end: number): void;
  onEnd(trailers: Field[] | undefined): void;
  /** The last event: the decoder takes nothing more. */
  onInvalid(error: DecodeError): void;
}

/** How a body is delimited: a length in bytes, or one of the negative values below. */
export type Framing = number;
export const CHUNKED = -1;
export const UNTIL_CLOSE = -2;
/** An interim response: another head follows, with no `onEnd` between. */
export const INTERIM = -3;
export const INVALID = -4;

/** What a line parser returns when the line is incomplete or wrong. */
export const NO_LINE = -1;

const MAX_CHUNK_LINE_BYTES = 4096;
const MAX_CHUNK_SIZE = 2 ** 48;
/** A field keeps its whole read in memory, so a head that is kept is copied if the read holds this much else. */
const MAX_PINNED_BYTES = 2048;
const SEMICOLON = 0x3b;
const HEX_VALUE = Int8Array.from({ length: 256 }, (_, byte) => {
  const value = Number.parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(value) ? -1 : value;
});

enum State {
  // States that read lines.
  StartLine,
  Headers,
  ChunkSize,
  ChunkEnd,
  Trailers,
  // States that pass bytes on.
  Body,
  ChunkData,
  UntilClose,
  // States that read nothing.
  Complete,
  Stopped,
}

/** The position after the CRLF at `at`. */
export function afterLineEnd(bytes: Buffer, at: number, end: number): number {
  return at + 2 <= end && bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : NO_LINE;
}

/** The first position from `at` whose byte is not in the class. */
export function skip(allowed: Uint8Array, bytes: Buffer, at: number, end: number): number {
  let next = at;
  while (next < end && allowed[bytes[next] as number] === 1) next++;
  return next;
}

export abstract class MessageDecoder<Head> {
  #state = State.StartLine;
  #fields: Field[] | undefined;
  /** How many more bytes the lines of this head, chunk header or trailer section may take. */
  #allowance = MAX_HEAD_BYTES;
  #headBytes = 0;
  #remaining = 0;
  #splitLine: Output | undefined;
  #empty = false;
  readonly #listener: MessageListener<Head>;

  constructor(listener: MessageListener<Head>) {
    this.#listener = listener;
  }

  /** Whether a head stays in memory for as long as its message is open. */
  protected abstract readonly keepsHead: boolean;
  /** Parses and remembers a start line. Returns the position after it, or `NO_LINE`. */
  protected abstract startLine(bytes: Buffer, at: number, end: number): number;
  /** Checks the head and passes it to the listener, unless the result is `INVALID`. */
  protected abstract finishHead(fields: Field[], listener: MessageListener<Head>): Framing;

  /** Reads up to the end of one message or of the budget, and returns the position that it reached. */
  decode(bytes: Buffer, start: number, budget: WorkBudget = { work: UNLIMITED_WORK }): number {
    let at = start;
    if (this.#state === State.Complete) this.#expect(State.StartLine, MAX_HEAD_BYTES);
    while (at < bytes.length && this.#state < State.Complete && budget.work > 0) {
      budget.work -= this.#state === State.StartLine ? HEAD_WORK : 1;
      at = this.#state < State.Body ? this.#readLine(bytes, at) : this.#readBody(bytes, at);
    }
    if (this.#fields !== undefined) this.#copyFieldsOutOf(bytes);
    return at;
  }

  /** Whether the end of the connection is the proper end of the message being read. */
  get endsAtClose(): boolean {
    return this.#state === State.UntilClose;
  }

  /** The bytes of the latest head, its trailers and an unfinished line, which stay in memory while the message is open. */
  get heldBytes(): number {
    return this.#headBytes + (this.#splitLine?.length ?? 0);
  }

  /** Stops all further events. A listener may call it. */
  stop(): void {
    this.#state = State.Stopped;
    this.#fields = undefined;
    this.#splitLine = undefined;
  }

  #expect(state: State, allowance: number): void {
    this.#state = state;
    this.#allowance = allowance;
  }

  #readLine(bytes: Buffer, at: number): number {
    if (this.#splitLine === undefined) {
      const next = this.#parseLine(bytes, at, Math.min(bytes.length, at + this.#allowance));
      if (next !== NO_LINE) {
        this.#tookLine(next - at, bytes);
        return next;
      }
      // Another protocol, such as TLS, may never send a line end.
      const first = bytes[at] as number;
      if (this.#state === State.StartLine && TOKEN[first] !== 1 && first !== CR) {
        this.#fail("bad-request");
        return at;
      }
    }
    const lineFeed = bytes.indexOf(LF, at);
    const next = lineFeed < 0 ? bytes.length : lineFeed + 1;
    const line = this.#splitLine ?? new Output();
    this.#splitLine = undefined;
    if (line.length + next - at > this.#allowance) {
      this.#fail(this.#state <= State.Headers ? "head-too-large" : "bad-request");
      return next;
    }
    line.write(bytes, at, next);
    if (lineFeed < 0) this.#splitLine = line;
    else if (this.#parseLine(line.bytes, 0, line.length) === NO_LINE) this.#fail("bad-request");
    else this.#tookLine(line.length, bytes);
    return next;
  }

  #parseLine(bytes: Buffer, at: number, end: number): number {
    if (at >= end) return NO_LINE;
    this.#empty = bytes[at] === CR;
    if (this.#empty) return this.#state === State.ChunkSize ? NO_LINE : afterLineEnd(bytes, at, end);
    if (this.#state === State.Headers || this.#state === State.Trailers) return this.#fieldLine(bytes, at, end);
    if (this.#state === State.StartLine) return this.startLine(bytes, at, end);
    return this.#state === State.ChunkSize ? this.#chunkSizeLine(bytes, at, end) : NO_LINE;
  }

  #fieldLine(bytes: Buffer, at: number, end: number): number {
    const nameEnd = skip(TOKEN, bytes, at, end);
    if (nameEnd === at || nameEnd === end || bytes[nameEnd] !== COLON) return NO_LINE;
    let valueStart = nameEnd + 1;
    let valueEnd = skipFieldValue(bytes, valueStart, end);
    const next = afterLineEnd(bytes, valueEnd, end);
    if (next === NO_LINE) return NO_LINE;
    while (isBlank(bytes[valueStart])) valueStart++;
    while (valueEnd > valueStart && isBlank(bytes[valueEnd - 1])) valueEnd--;
    this.#fields ??= [];
    this.#fields.push(new Field(nameAt(bytes, at, nameEnd), bytes, at, nameEnd, valueStart, valueEnd));
    return next;
  }

  /** Extensions are checked for control characters and dropped: the body is framed anew when it is forwarded. */
  #chunkSizeLine(bytes: Buffer, start: number, end: number): number {
    let at = start;
    let size = 0;
    for (; at < end && (HEX_VALUE[bytes[at] as number] as number) >= 0; at++) {
      size = size * 16 + (HEX_VALUE[bytes[at] as number] as number);
    }
    if (at === start || size > MAX_CHUNK_SIZE) return NO_LINE;
    while (at < end && isBlank(bytes[at])) at++;
    if (at < end && bytes[at] === SEMICOLON) at = skipFieldValue(bytes, at, end);
    this.#remaining = size;
    return afterLineEnd(bytes, at, end);
  }

  #tookLine(length: number, read: Buffer): void {
    this.#allowance -= length;
    if (this.#state <= State.Headers) this.#headBytes = MAX_HEAD_BYTES - this.#allowance;
    else if (this.#state === State.Trailers) this.#headBytes += length;
    switch (this.#state) {
      case State.Headers:
      case State.Trailers:
        if (this.#empty) this.#endSection(read);
        else if ((this.#fields as Field[]).length > MAX_HEAD_FIELDS) {
          this.#fail(this.#state === State.Headers ? "head-too-large" : "bad-request");
        }
        break;
      case State.StartLine:
        // Empty lines before a message are skipped (RFC 9112 §2.2).
        if (!this.#empty) this.#state = State.Headers;
        break;
      case State.ChunkSize:
        this.#expect(this.#remaining > 0 ? State.ChunkData : State.Trailers, MAX_HEAD_BYTES);
        break;
      default:
        this.#expect(State.ChunkSize, MAX_CHUNK_LINE_BYTES);
    }
  }

  /** Moves the fields out of a read that is mostly something else, such as the start of an upload. */
  #copyFieldsOutOf(read: Buffer): void {
    const fields = this.#fields;
    if (fields === undefined || read.length <= MAX_PINNED_BYTES) return;
    let first = fields.length;
    while (first > 0 && (fields[first - 1] as Field).bytes === read) first--;
    if (first === fields.length) return;
    const start = (fields[first] as Field).nameStart;
    const length = (fields[fields.length - 1] as Field).valueEnd + 2 - start;
    if (read.length - length <= MAX_PINNED_BYTES) return;
    const copy = Buffer.allocUnsafe(length);
    read.copy(copy, 0, start, start + length);
    for (let index = first; index < fields.length; index++) {
      const { id, nameStart, nameEnd, valueStart, valueEnd } = fields[index] as Field;
      fields[index] = new Field(id, copy, nameStart - start, nameEnd - start, valueStart - start, valueEnd - start);
    }
  }

  #endSection(read: Buffer): void {
    if (this.keepsHead || this.#state === State.Trailers) this.#copyFieldsOutOf(read);
    const fields = this.#fields;
    this.#fields = undefined;
    if (this.#state === State.Headers) {
      this.#startBody(this.finishHead(fields ?? [], this.#listener));
      return;
    }
    const trailers = fields?.filter(suitsTrailers);
    this.#complete(trailers?.length ? trailers : undefined);
  }

  #startBody(framing: Framing): void {
    if (this.#state === State.Stopped) return;
    if (framing === 0) this.#complete(undefined);
    else if (framing > 0) {
      this.#state = State.Body;
      this.#remaining = framing;
    } else if (framing === CHUNKED) this.#expect(State.ChunkSize, MAX_CHUNK_LINE_BYTES);
    else if (framing === UNTIL_CLOSE) this.#state = State.UntilClose;
    else if (framing === INTERIM) this.#expect(State.StartLine, MAX_HEAD_BYTES);
    else this.#fail("bad-request");
  }

  #readBody(bytes: Buffer, at: number): number {
    const end = this.#state === State.UntilClose ? bytes.length : Math.min(bytes.length, at + this.#remaining);
    this.#remaining -= end - at;
    this.#listener.onData(bytes, at, end);
    if (this.#remaining !== 0) return end;
    if (this.#state === State.Body) this.#complete(undefined);
    else if (this.#state === State.ChunkData) this.#expect(State.ChunkEnd, 2);
    return end;
  }

  #complete(trailers: Field[] | undefined): void {
    this.#state = State.Complete;
    this.#listener.onEnd(trailers);
  }

  #fail(error: DecodeError): void {
    this.#state = State.Stopped;
    this.#listener.onInvalid(error);
  }
}

function isBlank(byte: number | undefined): boolean {
  return byte === SPACE || byte === TAB;
}
