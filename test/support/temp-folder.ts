import { mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** A folder that `using` removes. It starts with these files, by relative path. */
export function tempFolder(files = {}) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "rouse-test-")));
  const pathOf = (name) => join(path, name);
  /** Replaces the file in one step, as most editors do. */
  function write(name, content) {
    mkdirSync(dirname(pathOf(name)), { recursive: true });
    writeFileSync(pathOf(".next"), content);
    renameSync(pathOf(".next"), pathOf(name));
  }
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { path, pathOf, write, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
}
