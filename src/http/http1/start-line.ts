export const VERSION_LENGTH = "HTTP/1.1".length;

/** Whether the range holds exactly this text. */
export function spells(bytes: Buffer, start: number, end: number, text: string): boolean {
  if (end - start !== text.length) return false;
  for (let at = 0; at < text.length; at++) if (bytes[start + at] !== text.charCodeAt(at)) return false;
  return true;
}

/** 0 for `HTTP/1.0`, 1 for `HTTP/1.1`, and -1 for anything else. */
export function minorVersionAt(bytes: Buffer, at: number, end: number): number {
  const last = at + VERSION_LENGTH - 1;
  if (last >= end || !spells(bytes, at, last, "HTTP/1.")) return -1;
  const minor = (bytes[last] as number) - 0x30;
  return minor === 0 || minor === 1 ? minor : -1;
}
