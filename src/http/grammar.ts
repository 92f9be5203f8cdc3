// The byte classes of RFC 9110, as tables: 1 where the byte is allowed.

function byteClass(allows: (byte: number) => boolean): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => (allows(byte) ? 1 : 0));
}

function matching(pattern: RegExp): Uint8Array {
  return byteClass((byte) => pattern.test(String.fromCharCode(byte)));
}

export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const COLON = 0x3a;

/** Methods and field names. */
export const TOKEN = matching(/[!#$%&'*+.^_`|~0-9A-Za-z-]/);
/** Field values and reason phrases: anything but a control character other than tab. */
export const FIELD_VALUE = byteClass((byte) => byte === TAB || (byte >= SPACE && byte !== 0x7f));
/** Request targets. Wider than a URI, because real clients send `|`, `{` and raw UTF-8. */
export const TARGET = byteClass((byte) => byte > SPACE && byte !== 0x7f);
export const LOWER_CASE = Uint8Array.from({ length: 256 }, (_, byte) => (byte >= 65 && byte <= 90 ? byte + 32 : byte));

/** Whether every character of a Latin-1 string is in the class. */
export function consistsOf(text: string, allowed: Uint8Array): boolean {
  for (let index = 0; index < text.length; index++) if (allowed[text.charCodeAt(index)] !== 1) return false;
  return true;
}

const AUTHORITY = /^(?:[\w.~!$&'()*+;=%-]+|\[[0-9A-Fa-f:.]+\])(?::\d*)?$/;
let lastValidAuthority = "localhost";

/** Whether this is a host with an optional port, and nothing else. */
export function isAuthority(text: string): boolean {
  if (text === lastValidAuthority) return true;
  if (!AUTHORITY.test(text)) return false;
  lastValidAuthority = text;
  return true;
}

/** A text as the proxy holds it in a header's value: in UTF-8, with one character for each byte. */
export function asSent(value: string): string {
  return Buffer.from(value).toString("latin1");
}
