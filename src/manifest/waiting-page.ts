import type { RevisionSettings } from "../model/workload/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { parseDuration } from "./duration.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

const LONGEST_MS = 3_600_000;

export function readWaitingPage(reader: AnnotationReader): Pick<RevisionSettings, "waitingPageMs"> {
  const text = reader.text(ANNOTATIONS.waitingPage);
  if (text === undefined) return {};
  const waitingPageMs = parseDuration(text.trim().toLowerCase());
  if (waitingPageMs !== undefined && waitingPageMs >= 0 && waitingPageMs <= LONGEST_MS) return { waitingPageMs };
  const form = 'write how long a browser waits before it gets the page, from "0" to "1h", such as "2s"';
  reader.field(ANNOTATIONS.waitingPage).invalidValue(`${quote(text)} is not valid; ${form}`);
  return {};
}
