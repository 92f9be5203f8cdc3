import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { run, temporaryFolder } from "./process.ts";

const ROOT = resolve(import.meta.dir, "..");

/** Compiles the source in a folder with the Bun and the dependencies that it pins, and returns the executable. */
export async function build(folder = ROOT): Promise<string> {
  await run(["sh", join(folder, "scripts/bun"), "scripts/build.ts"]);
  return join(folder, "dist/rouse");
}

/** The executable at this path, or else one built from this commit, in a folder that is removed on exit. */
export async function executableOf(pathOrCommit: string): Promise<string> {
  if (statSync(pathOrCommit, { throwIfNoEntry: false })?.isFile()) return resolve(pathOrCommit);
  const git = ["git", "-C", ROOT];
  const commit = await run([...git, "rev-parse", "--verify", "--end-of-options", `${pathOrCommit}^{commit}`]).catch(
    () => {
      throw new Error(`${pathOrCommit} is neither a file nor a commit of this repository`);
    },
  );
  const folder = temporaryFolder("rouse-baseline-");
  const archive = join(folder, "source.tar");
  await run([...git, "archive", "--output", archive, commit.trim()]);
  await run(["tar", "-xf", archive, "-C", folder]);
  return build(folder);
}
