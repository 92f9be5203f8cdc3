import type { RevisionSettings } from "../model/workload/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

export function readPredict(reader: AnnotationReader): Pick<RevisionSettings, "predict"> {
  const text = reader.text(ANNOTATIONS.predict) ?? "false";
  const word = text.trim().toLowerCase();
  if (word === "true") return { predict: true };
  if (word !== "false")
    reader.field(ANNOTATIONS.predict).invalidValue(`${quote(text)} is not valid; write "true" or "false"`);
  return {};
}
