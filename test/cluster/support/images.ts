// Images are made from files on this machine when a test first asks for them, and named after their content.
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { eventually } from "../../support/eventually.ts";
import { RELEASED_COMMIT, releasedExecutable } from "./release.ts";
import { CLUSTER_SH, ROOT, run } from "./shell.ts";

const { TEST_LOAD_IMAGE, TEST_SCRATCH } = process.env;
const USER = "65532";
/** Debian's PostgreSQL: the server, and clients such as `psql`. */
export const POSTGRES_BIN = "/usr/lib/postgresql/15/bin";

/** test/support/app.ts, on port 8080. A test that will remove the image must give it a `name` of its own. */
export async function appImage(name) {
  name ??= `dev.local/app:${await digest(["test/support/app.ts"])}`;
  await provide(name, ["/bun", "/app.ts"], addApp);
  return name;
}

/** What `npm run image` writes. */
export async function gatewayImage() {
  const sources = await Array.fromAsync(new Bun.Glob("{src,routes,scripts}/**").scan(ROOT));
  const name = `dev.local/rouse:${await digest([...sources.sort(), "bun.lock"])}`;
  await provideArchive(name, (archive) => run([process.execPath, "scripts/image.ts", "--tag", name, archive]));
  return name;
}

/** The executable of the latest release. */
export async function releasedGatewayImage() {
  const name = `dev.local/rouse:${RELEASED_COMMIT.slice(0, 12)}`;
  await provide(name, ["/rouse"], async (rootfs) => {
    const executable = await releasedExecutable();
    await run(["cp", executable, join(rootfs, "rouse")]);
    await copyLibraries([executable], rootfs);
  });
  return name;
}

/** This machine's gunicorn, on port 8080. Its argument is `healthy:app`, or `broken:app` for a syntax error. */
export async function gunicornImage() {
  const name = `dev.local/gunicorn:${await digest(["test/scenarios/wsgi/healthy.py", "test/scenarios/wsgi/broken.py"])}`;
  const python = await realpath("/usr/bin/python3");
  await provide(name, [python, "-m", "gunicorn", "--bind=0.0.0.0:8080", "--chdir=/app"], async (rootfs) => {
    // Whether gunicorn needs `packaging` or `pkg_resources` depends on its version.
    const find = `import os, sys, gunicorn.util
for name in "os", "gunicorn", "packaging", "pkg_resources":
  if name in sys.modules: print(os.path.dirname(sys.modules[name].__file__))`;
    const folders = (await run([python, "-c", find])).trim().split("\n");
    // With other timestamps, Python would compile its whole library again at each start.
    await run(["cp", "-r", "--preserve=timestamps", "--parents", python, ...folders, rootfs]);
    const modules = await Array.fromAsync(new Bun.Glob("lib-dynload/*.so").scan({ cwd: folders[0], absolute: true }));
    await copyLibraries([python, ...modules], rootfs);
    await run(["cp", "-r", "test/scenarios/wsgi", join(rootfs, "app")]);
  });
  return name;
}

/** Debian's PostgreSQL, on port 5432, with the rows of postgres/seed.sql. It trusts every client. */
export async function postgresImage() {
  const [start, seed] = ["start.sh", "seed.sql"].map((file) => `test/cluster/support/postgres/${file}`);
  const name = `dev.local/postgres:${await digest([start, seed])}`;
  await provide(name, ["/busybox", "sh", "/start.sh"], async (rootfs) => {
    const programs = [`${POSTGRES_BIN}/postgres`, `${POSTGRES_BIN}/pg_isready`];
    const shared = ["/usr/lib/postgresql/15/lib/plpgsql.so", "/usr/share/postgresql/15/timezonesets"];
    await run(["cp", "-r", "--parents", ...programs, ...shared, rootfs]);
    await run(["cp", Bun.which("busybox"), start, rootfs]);
    await copyLibraries(programs, rootfs);
    await addDatabase(join(rootfs, "seed"), await readFile(join(ROOT, seed), "utf8"));
  });
  return name;
}

/** Busybox alone: a pod's `args` are one of its commands. */
export async function busyboxImage() {
  const name = "dev.local/busybox:1";
  await provide(name, ["/busybox"], (rootfs) => run(["cp", Bun.which("busybox"), rootfs]));
  return name;
}

/** These programs of this machine, at their own paths. A pod names one in its `command`. */
export async function programsImage(paths) {
  const name = `dev.local/programs:${await digest(paths)}`;
  await provide(name, [paths[0]], async (rootfs) => {
    await run(["cp", "--dereference", "--parents", ...paths, rootfs]);
    await copyLibraries(paths, rootfs);
  });
  return name;
}

/** False on a cluster that the user named: tests that need `removeImage` are skipped there. */
export const canRemoveImages = !TEST_LOAD_IMAGE;

/** Loads the app under `tag` and, as a pull would, under its digest; returns that second name. Needs `canRemoveImages`. */
export async function appImageByDigest(tag) {
  // The runtime reports the first of an image's digests, so this image must differ from every other.
  await provide(tag, ["/bun", "/app.ts"], async (rootfs) => {
    await addApp(rootfs);
    await writeFile(join(rootfs, "tag"), tag);
  });
  const [sum] = (await run([CLUSTER_SH, "ctr", "images", "list", `name=="${tag}"`])).match(/sha256:\w+/);
  const name = tag.replace(/:\w+$/, `@${sum}`);
  await run([CLUSTER_SH, "ctr", "images", "tag", tag, name]);
  return name;
}

export async function removeImage(name) {
  await run([CLUSTER_SH, "ctr", "images", "remove", name]);
  await rm(marker(name), { recursive: true, force: true });
}

/** Provides an image of the files that `fill` puts in a folder. */
function provide(name, entrypoint, fill) {
  return provideArchive(name, async (archive) => {
    const rootfs = join(dirname(archive), "rootfs");
    await run(["install", "-d", "-m", "1777", join(rootfs, "tmp")]);
    await fill(rootfs);
    const env = { IMAGE_USER: USER, ARCHIVE: archive };
    await run(["sh", "-c", '"$@" >"$ARCHIVE"', "sh", CLUSTER_SH, "pack-image", name, rootfs, ...entrypoint], { env });
  });
}

/** Test files run side by side: the first to ask makes the image, and the others wait for it. */
async function provideArchive(name, write) {
  const outcome = join(marker(name), "outcome");
  if (
    await mkdir(marker(name)).then(
      () => true,
      () => false,
    )
  ) {
    const failure = await load(name, write).catch((error) => error.message);
    await writeFile(outcome, failure ?? "loaded");
  }
  const result = await eventually(async () => (await readFile(outcome, "utf8")) || Promise.reject(), 300_000);
  if (result !== "loaded") throw new Error(`cannot make the image ${name}: ${result}`);
}

async function load(name, write) {
  if (!TEST_LOAD_IMAGE && (await run([CLUSTER_SH, "ctr", "images", "list", "-q"])).split("\n").includes(name)) return;
  const folder = await mkdtemp(join(tmpdir(), "rouse-image-"));
  const archive = join(folder, "image.tar");
  try {
    await write(archive);
    await run(["sh", "-c", `${TEST_LOAD_IMAGE ?? '"$1" ctr images import'} "$2"`, "sh", CLUSTER_SH, archive]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function addApp(rootfs) {
  await run(["cp", process.execPath, join(rootfs, "bun")]);
  await run(["cp", "test/support/app.ts", rootfs]);
  await copyLibraries([process.execPath], rootfs);
}

/** Makes a data directory now, so that a pod only has to copy it. */
async function addDatabase(destination, sql) {
  const folder = await mkdtemp(join(tmpdir(), "rouse-database-"));
  // PostgreSQL refuses to run as root.
  const asUser = process.getuid() === 0 ? ["runuser", "-u", "nobody", "--"] : [];
  const data = join(folder, "data");
  try {
    await run(["chmod", "777", folder]);
    const options = ["--username=postgres", "--auth=trust", "--no-locale", "--encoding=UTF8", "--wal-segsize=1"];
    await run([...asUser, `${POSTGRES_BIN}/initdb`, ...options, "--no-sync", data]);
    await run(
      [...asUser, `${POSTGRES_BIN}/postgres`, "--single", "-F", "-D", data, "-c", "exit_on_error=on", "postgres"],
      { input: sql },
    );
    await writeFile(join(data, "pg_hba.conf"), "host all all all trust\n");
    await writeFile(
      join(data, "postgresql.conf"),
      "listen_addresses = '*'\nunix_socket_directories = ''\nfsync = off\n",
    );
    await run(["cp", "-r", data, destination]);
    await run(["chmod", "-R", "a+rX", destination]);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function copyLibraries(programs, rootfs) {
  const libraries = new Set((await run(["ldd", ...programs])).match(/\/\S+(?= \(0x)/g));
  await run(["cp", "--dereference", "--parents", ...libraries, rootfs]);
}

async function digest(files) {
  const hash = createHash("sha256").update(Bun.version);
  for (const file of files) hash.update(file).update(await readFile(resolve(ROOT, file)));
  return hash.digest("hex").slice(0, 12);
}

function marker(name) {
  return join(TEST_SCRATCH, encodeURIComponent(name));
}
