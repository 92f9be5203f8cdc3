import type { YAMLError } from "yaml";

/**
 * Marks that copying, merging or templating leaves in a file. The parser fails on these, but with an unhelpful message.
 */
const LEFTOVERS: [sign: RegExp, message: string][] = [
  [/^```/m, "this is a Markdown fence; remove the ``` lines"],
  [/^(<{7}|>{7}) /m, "this is a merge conflict; resolve it"],
  [/(^ *-?|:)[\u00a0\u3000]/m, "this is a non-breaking or wide space; replace it with an ordinary one"],
  [/^ *\{\{/m, "this is a template; render it first"],
];

/** The place in the file and the fix for the first error of a document that begins at `start`. */
export function explainSyntaxError(
  error: YAMLError,
  document: string,
  start: number,
): [offset: number, message: string] {
  for (const [sign, message] of LEFTOVERS) {
    const offset = document.search(sign);
    if (offset >= 0) return [start + offset, `invalid YAML: ${message}`];
  }
  return [error.pos[0], `invalid YAML: ${reword(error)}`];
}

function reword({ code, message }: YAMLError): string {
  if (code === "TAB_AS_INDENT") return "a tab is used to indent; use spaces";
  if (code === "TAG_RESOLVE_FAILED") return 'a value that begins with "!" is a tag; put it in quotes';
  const summary = message.slice(0, 120).replace(/\p{C}/gu, " ");
  return `${summary}; check the indentation, and put quotes around values that hold punctuation`;
}
