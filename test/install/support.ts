import { join } from "node:path";
import { $ } from "bun";
import { parseAllDocuments } from "yaml";
import { MAIN } from "../support/standalone.ts";

export const TEAM_VALUES = join(import.meta.dir, "team-values.yaml");

export function install(...flags) {
  return $`${process.execPath} ${MAIN} install ${flags}`.quiet().nothrow();
}

export function documents(text) {
  return parseAllDocuments(String(text), { version: "1.1" })
    .map((document) => document.toJS())
    .filter(Boolean);
}
