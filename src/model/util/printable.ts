/** Characters that can move a terminal's cursor, start a line or reorder text. Tabs do none of that. */
const UNPRINTABLE = /(?!\t)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Makes text from workloads, manifests and clients safe to show as one line. The escapes are also valid in JSON. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Like `printable`, but keeps line breaks. Use it for text whose lines Rouse itself has made. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}
