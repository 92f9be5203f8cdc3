import { join } from "node:path";
import { $ } from "bun";
import { parseAllDocuments } from "yaml";

export function install(...flags) {
  return $`${process.execPath} ${join(import.meta.dir, "../../src/main.ts")} install ${flags}`.quiet().nothrow();
}

export function documents(text) {
  return parseAllDocuments(String(text), { version: "1.1" })
    .map((document) => document.toJS())
    .filter(Boolean);
}
