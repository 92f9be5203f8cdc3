import { Field, Name } from "../field.ts";
import { isAuthority, SPACE } from "../grammar.ts";
import {
  isBodiless,
  MAX_HEAD_BYTES,
  MAX_HEAD_FIELDS,
  type RequestHead,
  type ResponseHead,
  UNKNOWN_LENGTH,
  withoutFalseLength,
} from "../head.ts";
import { isHopByHop, suitsTrailers } from "../protected-fields.ts";
import { ConnectionError, ErrorCode, MAX_HEADER_BLOCK_BYTES } from "./frames.ts";
import type { FieldSink } from "./hpack-decoder.ts";
import { Role, SensitiveField, sizeOf } from "./hpack-table.ts";

const bit = (role: Role): number => 1 << role;
const STATUS = /^[1-9]\d\d$/;

/** The fields of one header block, and the rules of RFC 9113 §8 that make a message of them. */
export class HeaderList implements FieldSink {
  sizeBytes = 0;
  #fields: Field[] = [];
  #method = "";
  #scheme = "";
  #authority = "";
  #path = "";
  #status = "";
  #host: string | undefined;
  #contentLength = UNKNOWN_LENGTH;
  #acceptsTrailers = false;
  /** One bit for each role that has appeared. */
  #roles = 0;
  #cookies = 0;
  #malformed = false;
  #announcesTrailers = false;
  readonly #trims: boolean;

  /** With `trims`, white space around a value is removed and not refused, because gRPC error messages may have it. */
  constructor(trims: boolean) {
    this.#trims = trims;
  }

  /** A browser sends each cookie as a field, but they count as the one that they would be in HTTP/1.1. */
  get tooLarge(): boolean {
    return this.sizeBytes > MAX_HEAD_BYTES || this.#fields.length - Math.max(0, this.#cookies - 1) > MAX_HEAD_FIELDS;
  }

  add(field: Field, role: Role): void {
    this.sizeBytes += sizeOf(field);
    if (this.sizeBytes > MAX_HEADER_BLOCK_BYTES) {
      throw new ConnectionError(ErrorCode.enhanceYourCalm, "header list too large");
    }
    if (role === Role.Padded && this.#trims) {
      field = trimmed(field);
      role = Role.Regular;
    }
    if (role !== Role.Regular) this.#addPseudoHeader(field, role);
    else if (field.id === Name.Other || this.#noteKnown(field)) this.#fields.push(field);
    this.#roles |= bit(role);
  }

  /** Returns nothing if the request is malformed. CONNECT counts as malformed, since it has no path. */
  asRequest(endStream: boolean, secure: boolean): RequestHead | undefined {
    const method = this.#method;
    const target = this.#path;
    const authority = this.#roles & bit(Role.Authority) ? this.#authority : (this.#host ?? "");
    const valid =
      this.#isSound(endStream) &&
      (this.#roles & bit(Role.Status)) === 0 &&
      (this.#scheme === "http" || this.#scheme === "https") &&
      method !== "" &&
      method !== "CONNECT" &&
      (target.startsWith("/") || (target === "*" && method === "OPTIONS")) &&
      isAuthority(authority) &&
      (this.#host === undefined || this.#host.toLowerCase() === authority.toLowerCase());
    if (!valid) return undefined;
    return {
      version: "2",
      method,
      target,
      authority,
      secure,
      acceptsTrailers: this.#acceptsTrailers,
      fields: this.#fields,
      bodyLength: endStream ? 0 : this.#bodyLength,
      upgrade: undefined,
    };
  }

  /** Returns nothing if the response is malformed. */
  asResponse(endStream: boolean, requestMethod: string): ResponseHead | undefined {
    if ((this.#roles & ~bit(Role.Regular)) !== bit(Role.Status)) return undefined;
    if (this.#status !== "200" && !STATUS.test(this.#status)) return undefined;
    const status = Number(this.#status);
    const interim = status < 200;
    const bodiless = interim || isBodiless(requestMethod, status);
    if (!this.#isSound(endStream && !bodiless) || status === 101 || (interim && endStream)) return undefined;
    // A length of 0 would promise that no trailers follow.
    const bodyLength = bodiless || endStream ? 0 : this.#bodyLength || UNKNOWN_LENGTH;
    return {
      status,
      reason: undefined,
      fields: withoutFalseLength(status, this.#fields),
      bodyLength,
      upgrade: undefined,
    };
  }

  /** Returns nothing if the trailers are malformed. */
  asTrailers(): Field[] | undefined {
    if (!this.#isSound(false) || (this.#roles & ~bit(Role.Regular)) !== 0) return undefined;
    return this.#fields.filter(suitsTrailers);
  }

  /** The declared length, which the DATA frames must add up to. */
  get contentLength(): number {
    return this.#contentLength;
  }

  /** HTTP/1.1 can carry trailers only after chunks, so a message that announces them has no known length. */
  get #bodyLength(): number {
    return this.#announcesTrailers ? UNKNOWN_LENGTH : this.#contentLength;
  }

  #isSound(bodyIsEmpty: boolean): boolean {
    return !this.#malformed && !this.tooLarge && !(bodyIsEmpty && this.#contentLength > 0);
  }

  #addPseudoHeader(field: Field, role: Role): void {
    if (role >= Role.Padded || this.#roles & (bit(role) | bit(Role.Regular))) this.#malformed = true;
    else if (role === Role.Method) this.#method = field.value;
    else if (role === Role.Scheme) this.#scheme = field.value;
    else if (role === Role.Authority) this.#authority = field.value;
    else if (role === Role.Path) this.#path = field.value;
    else this.#status = field.value;
  }

  /** Returns whether the field is passed on. */
  #noteKnown(field: Field): boolean {
    const { id } = field;
    if (id === Name.Cookie) this.#cookies++;
    else if (id === Name.Trailer) this.#announcesTrailers = true;
    else if (id === Name.Host) {
      if (this.#host !== undefined) this.#malformed = true;
      this.#host = field.value;
    } else if (id === Name.ContentLength) {
      const length = field.valueAsLength();
      if (length < 0 || this.#contentLength !== UNKNOWN_LENGTH) this.#malformed = true;
      this.#contentLength = length;
    } else if (isHopByHop(id)) {
      if (id === Name.Te && field.hasValue("trailers")) this.#acceptsTrailers = true;
      else this.#malformed = true;
      return false;
    }
    return true;
  }
}

function trimmed(field: Field): Field {
  const { id, bytes, nameStart, nameEnd } = field;
  let { valueStart, valueEnd } = field;
  while (valueStart < valueEnd && (bytes[valueStart] as number) <= SPACE) valueStart++;
  while (valueStart < valueEnd && (bytes[valueEnd - 1] as number) <= SPACE) valueEnd--;
  const Kind = field instanceof SensitiveField ? SensitiveField : Field;
  return new Kind(id, bytes, nameStart, nameEnd, valueStart, valueEnd);
}
