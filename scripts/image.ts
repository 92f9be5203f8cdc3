// Writes the gateway's image with no Docker: `npm run image -- [--tag NAME:TAG] [FILE]`.
// See docs/reference/installation.md.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { Command, InvalidArgumentError } from "commander";
import { description, license, version } from "../package.json";
import { imageArchive } from "./image/archive.ts";
import { baseFiles, USER_ID } from "./image/base.ts";
import { fullName } from "./image/name.ts";

const ROOT = join(import.meta.dir, "..");
const EXECUTABLE = "/usr/local/bin/rouse";

const program = new Command("npm run image --")
  .description("Write the gateway's image for this machine's processor, as an OCI archive.")
  .argument("[file]", "where to write it", "dist/rouse-image.tar")
  .option("--tag <name:tag>", "the name that it has once it is loaded", checkName, `rouse:${version}`)
  .parse();
const [file] = program.processedArgs as [string];
const { tag } = program.opts<{ tag: string }>();

if (process.platform !== "linux") {
  program.error(
    `error: the image takes its C library from this machine, which must run Linux. Use: docker build -t ${tag} .`,
  );
}

const folder = await mkdtemp(join(tmpdir(), "rouse-image-"));
try {
  const executable = join(folder, "rouse");
  await $`${process.execPath} ${join(ROOT, "scripts/build.ts")} ${executable} >/dev/null`;
  const archive = await imageArchive({
    name: fullName(tag),
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    // The base seldom changes, so a node that has one release pulls only the second layer of the next.
    layers: [
      await baseFiles(executable),
      [
        { path: EXECUTABLE, mode: 0o755, content: await readFile(executable) },
        { path: "/usr/share/doc/rouse/LICENSE", content: await readFile(join(ROOT, "LICENSE")) },
      ],
    ],
    config: {
      // A number, because the kubelet cannot tell from a name whether `runAsNonRoot` holds.
      User: `${USER_ID}:${USER_ID}`,
      Entrypoint: [EXECUTABLE],
      Cmd: ["--help"],
      Env: ["PATH=/usr/local/bin"],
      ExposedPorts: { "8080/tcp": {}, "8443/tcp": {}, "9090/tcp": {} },
      Labels: {
        "org.opencontainers.image.title": "rouse",
        "org.opencontainers.image.description": description,
        "org.opencontainers.image.version": version,
        "org.opencontainers.image.licenses": license,
      },
    },
  });
  await Bun.write(file, archive);
  console.log(`Wrote ${file}: ${tag}, ${Math.round(archive.length / 1e6)} MB`);
} finally {
  await rm(folder, { recursive: true, force: true });
}

function checkName(name: string): string {
  try {
    fullName(name);
    return name;
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}
