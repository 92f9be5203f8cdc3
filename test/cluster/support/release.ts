import { existsSync } from "node:fs";
import { copyFile, mkdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { executableOf } from "../../../bench/build.ts";
import { run } from "./shell.ts";

/** The latest release, which the upgrade test starts from. Change it after each release. */
export const RELEASED_COMMIT = "e5ac7f2d79ce06b71e2641da22f7ca6852b1b54b";

const CACHE = "/var/tmp/rouse-cluster/releases";

/** False in a shallow clone, and in a copy of the source without its history. */
export function hasReleasedCommit() {
  return run(["git", "cat-file", "-e", RELEASED_COMMIT]).then(
    () => true,
    () => false,
  );
}

/** The path of the release's executable, which is built from git history the first time. */
export async function releasedExecutable() {
  const executable = join(CACHE, RELEASED_COMMIT);
  if (existsSync(executable)) return executable;
  await mkdir(CACHE, { recursive: true });
  // An interrupted copy must not be taken for the executable by the next run.
  const partial = `${executable}.${process.pid}`;
  await copyFile(await executableOf(RELEASED_COMMIT), partial);
  await rename(partial, executable);
  return executable;
}
