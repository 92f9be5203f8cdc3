import { Output } from "../output.ts";
import type { WorkBudget } from "../work.ts";
import {
  ConnectionError,
  ErrorCode,
  Flag,
  FRAME_HEADER_BYTES,
  FrameType,
  MAX_FRAME_BYTES,
  MAX_HEADER_BLOCK_BYTES,
  MAX_WINDOW_BYTES,
  PREFACE,
  Setting,
} from "./frames.ts";

/** The settings that matter to us, where a SETTINGS frame names them. */
export interface PeerSettings {
  headerTableSize?: number;
  maxConcurrentStreams?: number;
  initialWindowSize?: number;
  maxFrameSize?: number;
  maxHeaderListSize?: number;
}

/** Frames that are well formed and in a legal order. Whether they suit a stream's state is the handler's business. */
export interface FrameHandler {
  /** `windowBytes` is what the frame costs in flow control, which includes its padding. */
  onData(id: number, endStream: boolean, bytes: Buffer, start: number, end: number, windowBytes: number): void;
  /** A whole header block, its CONTINUATION frames joined. */
  onHeaders(id: number, endStream: boolean, dependsOnItself: boolean, bytes: Buffer, start: number, end: number): void;
  /** A PRIORITY frame makes a stream depend on itself (RFC 7540 §5.3.1). Priorities are otherwise ignored. */
  onSelfDependency(id: number): void;
  onReset(id: number, code: number): void;
  onSettings(settings: PeerSettings): void;
  onPing(isAck: boolean, payload: Buffer): void;
  onGoAway(lastStreamId: number, code: number): void;
  onWindowUpdate(id: number, increment: number): void;
}

function demand(holds: boolean, code: number, otherwise: string): void {
  if (!holds) throw new ConnectionError(code, otherwise);
}

function uint31At(bytes: Buffer, at: number): number {
  const high = (((bytes[at] as number) & 0x7f) << 8) | (bytes[at + 1] as number);
  return (high << 16) | ((bytes[at + 2] as number) << 8) | (bytes[at + 3] as number);
}

/** The size of the frame at `at`, header included. */
function frameBytesAt(bytes: Buffer, at: number): number {
  const length = ((bytes[at] as number) << 16) | ((bytes[at + 1] as number) << 8) | (bytes[at + 2] as number);
  demand(length <= MAX_FRAME_BYTES, ErrorCode.frameSize, "frame too large");
  return FRAME_HEADER_BYTES + length;
}

/** Cuts bytes into frames (RFC 9113 §4 and §6). It never changes bytes that it has handed on. */
export class FrameReader {
  /** A header block that waits for CONTINUATION. `wireBytes` includes frame headers, so that empty frames count. */
  #block:
    | { id: number; endStream: boolean; dependsOnItself: boolean; fragments: Output; wireBytes: number }
    | undefined;
  /** A frame, or only its header, that the last read left incomplete. */
  #partial: Buffer | undefined;
  #partialBytes = 0;
  #prefaceBytes: number;
  #hasSettings = false;

  constructor(
    readonly handler: FrameHandler,
    expectsPreface: boolean,
  ) {
    this.#prefaceBytes = expectsPreface ? 0 : PREFACE.length;
  }

  /** Whether the peer is in the middle of its preface or of a header block. */
  get inHead(): boolean {
    const inHeaders = this.#partialBytes > 3 && this.#partial?.[3] === FrameType.headers;
    return !this.#hasSettings || this.#block !== undefined || inHeaders;
  }

  /** The memory of an unfinished header block. */
  get heldBytes(): number {
    return this.#block?.fragments.bytes.length ?? 0;
  }

  /** Returns how far the budget let it read. Throws a `ConnectionError`, after which it must not be fed again. */
  feed(bytes: Buffer, start: number, budget: WorkBudget): number {
    let at = start;
    while (this.#prefaceBytes < PREFACE.length && at < bytes.length) {
      demand(bytes[at++] === PREFACE[this.#prefaceBytes++], ErrorCode.protocol, "bad connection preface");
    }
    while (at < bytes.length && budget.work > 0) {
      budget.work--;
      const whole = !this.#partial && bytes.length - at >= FRAME_HEADER_BYTES;
      const end = whole ? at + frameBytesAt(bytes, at) : bytes.length + 1;
      if (end > bytes.length) at = this.#collect(bytes, at);
      else {
        this.#frame(bytes, at, end);
        at = end;
      }
    }
    return at;
  }

  /** Adds to the incomplete frame, and returns how far it read. */
  #collect(bytes: Buffer, at: number): number {
    const partial = this.#partial ?? Buffer.allocUnsafe(FRAME_HEADER_BYTES);
    const copied = bytes.copy(partial, this.#partialBytes, at);
    this.#partial = partial;
    this.#partialBytes += copied;
    if (this.#partialBytes < partial.length) return at + copied;
    const frameBytes = frameBytesAt(partial, 0);
    if (frameBytes > partial.length) {
      this.#partial = Buffer.allocUnsafe(frameBytes);
      partial.copy(this.#partial);
    } else {
      this.#partial = undefined;
      this.#partialBytes = 0;
      this.#frame(partial, 0, frameBytes);
    }
    return at + copied;
  }

  #frame(bytes: Buffer, at: number, end: number): void {
    const type = bytes[at + 3] as number;
    const flags = bytes[at + 4] as number;
    const id = uint31At(bytes, at + 5);
    const start = at + FRAME_HEADER_BYTES;
    demand(this.#hasSettings || type === FrameType.settings, ErrorCode.protocol, "the first frame is not SETTINGS");
    if (this.#block || type === FrameType.continuation) this.#continuation(type, flags, id, bytes, start, end);
    else if (type === FrameType.data || type === FrameType.headers) this.#message(type, flags, id, bytes, start, end);
    else this.#control(type, flags, id, bytes, start, end - start);
  }

  #message(type: number, flags: number, id: number, bytes: Buffer, start: number, end: number): void {
    demand(id !== 0, ErrorCode.protocol, "DATA or HEADERS on stream 0");
    const length = end - start;
    const endStream = (flags & Flag.endStream) !== 0;
    const padded = flags & Flag.padded ? 1 : 0;
    const prioritized = type === FrameType.headers && (flags & Flag.priority) !== 0;
    const from = start + padded + (prioritized ? 5 : 0);
    demand(from <= end, ErrorCode.frameSize, "frame too short for its flags");
    const to = padded ? end - (bytes[start] as number) : end;
    demand(from <= to, ErrorCode.protocol, "padding longer than the frame");
    const dependsOnItself = prioritized && uint31At(bytes, start + padded) === id;
    if (type === FrameType.data) this.handler.onData(id, endStream, bytes, from, to, length);
    else if (flags & Flag.endHeaders) this.handler.onHeaders(id, endStream, dependsOnItself, bytes, from, to);
    else {
      this.#block = { id, endStream, dependsOnItself, fragments: new Output(), wireBytes: length };
      this.#block.fragments.write(bytes, from, to);
    }
  }

  #continuation(type: number, flags: number, id: number, bytes: Buffer, start: number, end: number): void {
    const block = this.#block;
    if (type !== FrameType.continuation || block?.id !== id) {
      throw new ConnectionError(ErrorCode.protocol, "broken header block");
    }
    block.wireBytes += FRAME_HEADER_BYTES + end - start;
    demand(block.wireBytes <= MAX_HEADER_BLOCK_BYTES, ErrorCode.enhanceYourCalm, "header block too large");
    block.fragments.write(bytes, start, end);
    if (!(flags & Flag.endHeaders)) return;
    this.#block = undefined;
    const { endStream, dependsOnItself, fragments } = block;
    this.handler.onHeaders(id, endStream, dependsOnItself, fragments.bytes, 0, fragments.length);
  }

  /** Frames of an unknown type are ignored. */
  #control(type: number, flags: number, id: number, bytes: Buffer, start: number, length: number): void {
    const isAck = (flags & Flag.ack) !== 0;
    switch (type) {
      case FrameType.windowUpdate:
        demandShape(true, length === 4);
        this.handler.onWindowUpdate(id, uint31At(bytes, start));
        break;
      case FrameType.resetStream:
        demandShape(id !== 0, length === 4);
        this.handler.onReset(id, bytes.readUInt32BE(start));
        break;
      case FrameType.priority:
        demandShape(id !== 0, length === 5);
        if (uint31At(bytes, start) === id) this.handler.onSelfDependency(id);
        break;
      case FrameType.settings:
        demandShape(id === 0, isAck ? length === 0 : length % 6 === 0);
        if (isAck) break;
        this.#hasSettings = true;
        this.handler.onSettings(readSettings(bytes, start, start + length));
        break;
      case FrameType.ping:
        demandShape(id === 0, length === 8);
        this.handler.onPing(isAck, bytes.subarray(start, start + length));
        break;
      case FrameType.goAway:
        demandShape(id === 0, length >= 8);
        this.handler.onGoAway(uint31At(bytes, start), bytes.readUInt32BE(start + 4));
        break;
      case FrameType.pushPromise:
        throw new ConnectionError(ErrorCode.protocol, "push is off");
    }
  }
}

function demandShape(streamFits: boolean, lengthFits: boolean): void {
  demand(streamFits, ErrorCode.protocol, "control frame on the wrong stream");
  demand(lengthFits, ErrorCode.frameSize, "control frame of the wrong length");
}

function readSettings(bytes: Buffer, start: number, end: number): PeerSettings {
  const settings: PeerSettings = {};
  for (let at = start; at < end; at += 6) {
    const value = bytes.readUInt32BE(at + 2);
    switch (bytes.readUInt16BE(at)) {
      case Setting.headerTableSize:
        settings.headerTableSize = value;
        break;
      case Setting.maxConcurrentStreams:
        settings.maxConcurrentStreams = value;
        break;
      case Setting.initialWindowSize:
        demand(value <= MAX_WINDOW_BYTES, ErrorCode.flowControl, "initial window too large");
        settings.initialWindowSize = value;
        break;
      case Setting.enablePush:
        demand(value <= 1, ErrorCode.protocol, "bad push setting");
        break;
      case Setting.maxFrameSize:
        demand(value >= MAX_FRAME_BYTES && value < 2 ** 24, ErrorCode.protocol, "bad frame size setting");
        settings.maxFrameSize = value;
        break;
      case Setting.maxHeaderListSize:
        settings.maxHeaderListSize = value;
        break;
    }
  }
  return settings;
}
