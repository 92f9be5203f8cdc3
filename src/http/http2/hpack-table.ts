import { Field } from "../field.ts";

/** The part that a decoded field plays in a message: a pseudo-header, a regular field, or an invalid one. */
export enum Role {
  Regular,
  Method,
  Scheme,
  Authority,
  Path,
  Status,
  /** A regular field but for white space at an end of its value, which RFC 9113 §8.2.1 forbids. */
  Padded,
  /** It breaks the grammar, or is an unknown pseudo-header. It still takes its place in the table. */
  Invalid,
}

export interface Entry {
  readonly field: Field;
  /** The role that follows from the name alone, for literals that reuse this entry's name. */
  readonly nameRole: Role;
  readonly role: Role;
}

/** A field that its sender asked never to be indexed, which an intermediary must ask again (RFC 7541 §6.2.3). */
export class SensitiveField extends Field {}

export const PSEUDO_HEADERS = new Map([
  [":method", Role.Method],
  [":scheme", Role.Scheme],
  [":authority", Role.Authority],
  [":path", Role.Path],
  [":status", Role.Status],
]);

/** RFC 7541 appendix A. Its first entry has index 1. */
export const STATIC_TABLE: readonly Entry[] = `
  :authority :method=GET :method=POST :path=/ :path=/index.html :scheme=http :scheme=https :status=200 :status=204
  :status=206 :status=304 :status=400 :status=404 :status=500 accept-charset accept-encoding=gzip,+deflate
  accept-language accept-ranges accept access-control-allow-origin age allow authorization cache-control
  content-disposition content-encoding content-language content-length content-location content-range content-type
  cookie date etag expect expires from host if-match if-modified-since if-none-match if-range if-unmodified-since
  last-modified link location max-forwards proxy-authenticate proxy-authorization range referer refresh retry-after
  server set-cookie strict-transport-security transfer-encoding user-agent vary via www-authenticate`
  .trim()
  .split(/\s+/)
  .map((text) => {
    const [name = "", value = ""] = text.replace("+", " ").split("=");
    const role = PSEUDO_HEADERS.get(name) ?? Role.Regular;
    return { field: Field.of(name, value), nameRole: role, role };
  });

/** The default size of the dynamic table, which we never change. */
export const MAX_TABLE_BYTES = 4096;
const ENTRY_OVERHEAD_BYTES = 32;
const RING_MASK = MAX_TABLE_BYTES / ENTRY_OVERHEAD_BYTES - 1;

/** A field's size as both the table and the header-list limit count it (RFC 7541 §4.1). */
export function sizeOf(field: Field): number {
  return field.nameEnd - field.nameStart + (field.valueEnd - field.valueStart) + ENTRY_OVERHEAD_BYTES;
}

/** The static table followed by a decoder's dynamic one. */
export class HpackTable {
  usedBytes = 0;
  #capacityBytes = MAX_TABLE_BYTES;
  readonly #ring: (Entry | undefined)[] = [];
  #next = 0;
  #count = 0;

  at(index: number): Entry | undefined {
    if (index <= STATIC_TABLE.length) return index === 0 ? undefined : STATIC_TABLE[index - 1];
    const age = index - STATIC_TABLE.length;
    return age <= this.#count ? this.#ring[(this.#next - age) & RING_MASK] : undefined;
  }

  add(entry: Entry): void {
    const size = sizeOf(entry.field);
    this.#shrinkTo(this.#capacityBytes - size);
    if (size > this.#capacityBytes) return;
    this.#ring[this.#next] = entry;
    this.#next = (this.#next + 1) & RING_MASK;
    this.#count++;
    this.usedBytes += size;
  }

  resize(capacityBytes: number): void {
    this.#capacityBytes = capacityBytes;
    this.#shrinkTo(capacityBytes);
  }

  #shrinkTo(bytes: number): void {
    while (this.#count > 0 && this.usedBytes > bytes) {
      const oldest = (this.#next - this.#count--) & RING_MASK;
      this.usedBytes -= sizeOf((this.#ring[oldest] as Entry).field);
      this.#ring[oldest] = undefined;
    }
  }
}
