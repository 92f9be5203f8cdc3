// Manifests as their authors published them. They are not part of this repository: tests that need them are skipped
// unless the folder exists.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const FOLDER = process.env.TEST_MANIFESTS ?? join(import.meta.dir, "../../../shared/data/manifests");
const PLACEHOLDERS = /\{username\}|%[A-Z_]+%|MC_SERVICE_NAME/g;

export const hasPublishedManifests = existsSync(FOLDER);

/** Pairs of a file's name and its text, with placeholders filled. */
export function publishedManifests() {
  return readdirSync(FOLDER)
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => [name, readFileSync(join(FOLDER, name), "utf8").replace(PLACEHOLDERS, "filled")]);
}
