import { Field, nameAt } from "../field.ts";
import { COLON, SPACE } from "../grammar.ts";
import { NO_BYTES, Output } from "../output.ts";
import { BYTE_TRAITS, Trait } from "./byte-traits.ts";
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

/** The text of fields that enter no table, shared by all connections. */
const unindexedText = new Slab(8192);

function invalid(what: string): ConnectionError {
  return new ConnectionError(ErrorCode.compression, `HPACK: ${what}`);
}

/** RFC 7541. A field is decoded and checked once: later uses of its table entry hand out the same object. */
export class HpackDecoder {
  readonly table = new HpackTable();
  /** Table entries have a slab for each connection, so that a table does not keep other connections' text in memory. */
  readonly #tableText = new Slab(1024);
  #input: Buffer = NO_BYTES;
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
    this.#input = NO_BYTES;
  }

  #literal(first: number, sink: FieldSink): void {
    const indexed = (first & 0x40) !== 0;
    const nameIndex = this.#integer(indexed ? 0x3f : 0x0f);
    const named = nameIndex === 0 ? undefined : this.#entry(nameIndex);

    const stringsAt = this.#at;
    const room = (named ? named.field.nameEnd - named.field.nameStart : this.#skipString()) + this.#skipString();
    // A slab keeps its last buffer, so a long field gets memory of its own, which goes when the field does.
    const text = room > MAX_TABLE_BYTES ? new Slab(0) : indexed ? this.#tableText : unindexedText;
    text.reserve(room);
    this.#at = stringsAt;

    const { bytes, length: nameStart } = text;
    if (named) text.put(named.field.bytes, named.field.nameStart, named.field.nameEnd);
    const nameTraits = named ? 0 : this.#string(text);
    const valueStart = text.length;
    const valueTraits = this.#string(text);

    const nameRole = named ? named.nameRole : roleOfName(bytes, nameStart, valueStart, nameTraits);
    let role = valueTraits & forbiddenIn(nameRole) ? Role.Invalid : nameRole;
    if (!isTrimmed(bytes, valueStart, text.length)) role = role === Role.Regular ? Role.Padded : Role.Invalid;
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

  /** Appends the string, and returns the `Trait` bits of its bytes. */
  #string(text: Output): number {
    const huffman = (this.#input[this.#at] as number) & 0x80;
    const length = this.#integer(0x7f);
    const start = this.#at;
    this.#at += length;
    if (!huffman) return copyPlain(this.#input, start, this.#at, text);
    const traits = decodeHuffman(this.#input, start, this.#at, text);
    if (traits < 0) throw invalid("bad Huffman code");
    return traits;
  }
}

function copyPlain(source: Buffer, start: number, end: number, out: Output): number {
  const target = out.bytes;
  let at = out.length;
  let traits = 0;
  for (let index = start; index < end; index++) {
    const byte = source[index] as number;
    traits |= BYTE_TRAITS[byte] as number;
    target[at++] = byte;
  }
  out.length = at;
  return traits;
}

function roleOfName(bytes: Buffer, start: number, end: number, traits: number): Role {
  if (start === end) return Role.Invalid;
  if (bytes[start] === COLON) return PSEUDO_HEADERS.get(bytes.toString("latin1", start, end)) ?? Role.Invalid;
  return traits & (Trait.notInToken | Trait.upperCase) ? Role.Invalid : Role.Regular;
}

function forbiddenIn(role: Role): number {
  if (role === Role.Path) return Trait.notInTarget;
  return role === Role.Method ? Trait.notInToken : Trait.notInValue;
}

function isTrimmed(bytes: Buffer, start: number, end: number): boolean {
  return start === end || ((bytes[start] as number) > SPACE && (bytes[end - 1] as number) > SPACE);
}
