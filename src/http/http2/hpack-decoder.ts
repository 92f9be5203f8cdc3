import { Field, nameAt } from "../field.ts";
import { COLON, FIELD_VALUE, LOWER_CASE, SPACE, TARGET, TOKEN } from "../grammar.ts";
import { Output } from "../output.ts";
import { ConnectionError, ErrorCode } from "./frames.ts";
import { type Entry, HpackTable, MAX_TABLE_BYTES, PSEUDO_HEADERS, Role, SensitiveField } from "./hpack-table.ts";
import { decodeHuffman, huffmanRoom } from "./huffman.ts";

export interface FieldSink {
  add(field: Field, role: Role): void;
}

/** Memory for decoded text. It moves to a new buffer when full, so that the fields in the old one never change. */
class Slab extends Output {
  constructor(readonly stepBytes: number) {
    super();
  }

  override reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    this.bytes = Buffer.allocUnsafe(Math.max(count, this.stepBytes));
    this.length = 0;
  }
}

const LOWER_CASE_TOKEN = TOKEN.map((allowed, byte) => (LOWER_CASE[byte] === byte ? allowed : 0));
const NO_INPUT = Buffer.alloc(0);
const passingText = new Slab(8192);

function invalid(what: string): ConnectionError {
  return new ConnectionError(ErrorCode.compression, `HPACK: ${what}`);
}

/** RFC 7541. A field is decoded and checked once: later uses of its table entry hand out the same object. */
export class HpackDecoder {
  readonly table = new HpackTable();
  /** Apart from other connections' text, so that a table keeps little more memory alive than its own. */
  readonly #tableText = new Slab(1024);
  #input: Buffer = NO_INPUT;
  #at = 0;
  #end = 0;

  /** Decodes one whole header block, or throws a `ConnectionError`. */
  decode(bytes: Buffer, start: number, end: number, sink: FieldSink): void {
    this.#input = bytes;
    this.#at = start;
    this.#end = end;
    while (this.#at < end && (bytes[this.#at] as number) >> 5 === 1) {
      const size = this.#integer(0x1f);
      if (size > MAX_TABLE_BYTES) throw invalid("table size over the limit");
      this.table.resize(size);
    }
    while (this.#at < end) {
      const first = bytes[this.#at] as number;
      if (first & 0x80) {
        const { field, role } = this.#entry(this.#integer(0x7f));
        sink.add(field, role);
      } else if (first >> 5 === 1) throw invalid("table size update after a field");
      else this.#literal(first, sink);
    }
    this.#input = NO_INPUT;
  }

  #literal(first: number, sink: FieldSink): void {
    const indexed = (first & 0x40) !== 0;
    const nameIndex = this.#integer(indexed ? 0x3f : 0x0f);
    const named = nameIndex === 0 ? undefined : this.#entry(nameIndex);

    const stringsAt = this.#at;
    const text = indexed ? this.#tableText : passingText;
    text.reserve((named ? named.field.nameEnd - named.field.nameStart : this.#skipString()) + this.#skipString());
    this.#at = stringsAt;

    const { bytes, length: nameStart } = text;
    if (named) text.put(named.field.bytes, named.field.nameStart, named.field.nameEnd);
    else this.#string(text);
    const valueStart = text.length;
    this.#string(text);

    const nameRole = named ? named.nameRole : roleOfName(bytes, nameStart, valueStart);
    const role = isValue(nameRole, bytes, valueStart, text.length) ? nameRole : Role.Invalid;
    const id = named ? named.field.id : nameAt(bytes, nameStart, valueStart);
    const field =
      first >> 4 === 1
        ? new SensitiveField(id, bytes, nameStart, valueStart, valueStart, text.length)
        : new Field(id, bytes, nameStart, valueStart, valueStart, text.length);
    if (indexed) this.table.add({ field, nameRole, role });
    sink.add(field, role);
  }

  #entry(index: number): Entry {
    const entry = this.table.at(index);
    if (!entry) throw invalid("index outside the table");
    return entry;
  }

  #integer(prefixMask: number): number {
    let value = this.#byte() & prefixMask;
    if (value < prefixMask) return value;
    for (let shift = 0; shift <= 21; shift += 7) {
      const byte = this.#byte();
      value += (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw invalid("integer too large");
  }

  #byte(): number {
    if (this.#at >= this.#end) throw invalid("block ends inside a field");
    return this.#input[this.#at++] as number;
  }

  /** Returns the room that the string needs. */
  #skipString(): number {
    const start = this.#at;
    const length = this.#integer(0x7f);
    this.#at += length;
    if (this.#at > this.#end) throw invalid("block ends inside a string");
    return (this.#input[start] as number) & 0x80 ? huffmanRoom(length) : length;
  }

  #string(text: Output): void {
    const huffman = (this.#input[this.#at] as number) & 0x80;
    const length = this.#integer(0x7f);
    const start = this.#at;
    this.#at += length;
    if (huffman) {
      const decodedTo = decodeHuffman(this.#input, start, this.#at, text.bytes, text.length);
      if (decodedTo < 0) throw invalid("bad Huffman code");
      text.length = decodedTo;
    } else text.put(this.#input, start, this.#at);
  }
}

function roleOfName(bytes: Buffer, start: number, end: number): Role {
  if (start === end) return Role.Invalid;
  if (bytes[start] === COLON) return PSEUDO_HEADERS.get(bytes.toString("latin1", start, end)) ?? Role.Invalid;
  return allIn(bytes, start, end, LOWER_CASE_TOKEN) ? Role.Regular : Role.Invalid;
}

/** RFC 9113 §8.2.1, which also forbids white space at either end. */
function isValue(role: Role, bytes: Buffer, start: number, end: number): boolean {
  if (start === end) return true;
  if ((bytes[start] as number) <= SPACE || (bytes[end - 1] as number) <= SPACE) return false;
  return allIn(bytes, start, end, role === Role.Path ? TARGET : role === Role.Method ? TOKEN : FIELD_VALUE);
}

function allIn(bytes: Buffer, start: number, end: number, allowed: Uint8Array): boolean {
  let all = 1;
  for (let at = start; at < end; at++) all &= allowed[bytes[at] as number] as number;
  return all === 1;
}
