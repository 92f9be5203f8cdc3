// Runs the cluster tests: `npm run test:cluster -- [FILE ...] [-t PATTERN]`. See CONTRIBUTING.md.
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import { hasReleasedCommit, RELEASED_COMMIT, releasedExecutable } from "./support/release.ts";
import { CLUSTER_SH, ROOT } from "./support/shell.ts";

/** Each file here gets a new cluster with no CRDs, which it may break. */
const ALONE = "test/cluster/alone/";
/** The longest file in `ALONE`. It starts first, and the others run beside it while it waits. */
const FAULTS = `${ALONE}faults.test.ts`;
const UPGRADE = `${ALONE}upgrade.test.ts`;
/** More at once starves the API server and the kubelet on two cores, and is no quicker. */
const FILES_AT_ONCE = 3;
const TESTS_AT_ONCE = 5;
/** Kubernetes and kubectl use more memory with this setting of Go's garbage collector, and less of the scarcer CPU. */
const GOGC = "400";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    kubeconfig: { type: "string" },
    "load-image": { type: "string" },
    "test-name-pattern": { type: "string", short: "t" },
  },
});
if (Boolean(values.kubeconfig) !== Boolean(values["load-image"])) {
  console.error('give both --kubeconfig FILE and --load-image "COMMAND", such as "kind load image-archive"');
  process.exit(2);
}

const children = new Set();
let interrupted = false;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    interrupted = true;
    for (const child of children) child.kill(signal);
  });
}

async function succeeds(command, env) {
  const child = Bun.spawn(command, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    stdio: ["ignore", "inherit", "inherit"],
  });
  children.add(child);
  const code = await child.exited;
  children.delete(child);
  return code === 0;
}

/** They are printed again at the end, since a CI service may keep only the last part of a long log. */
const failures = [];

function failuresIn({ testsuite = [], testcase = [] }) {
  const failed = [testcase].flat().filter(({ failure }) => failure);
  return [
    ...failed.map((it) => `${it["@file"]}: ${it["@name"]}\n${it.failure["#text"] ?? it.failure["@type"]}`),
    ...[testsuite].flat().flatMap(failuresIn),
  ];
}

/** `enter` is the command that leads into the cluster's network. */
async function runTests(files, { enter = [], env, prepare }) {
  const TEST_SCRATCH = await mkdtemp(join(tmpdir(), "rouse-cluster-test-"));
  const bun = (...args) => !interrupted && succeeds([...enter, process.execPath, ...args], { ...env, TEST_SCRATCH });
  const pattern = values["test-name-pattern"] ? ["-t", values["test-name-pattern"]] : [];
  const parallel = [`--max-concurrency=${TESTS_AT_ONCE}`, ...(files.length > 1 ? [`--parallel=${FILES_AT_ONCE}`] : [])];
  const report = join(TEST_SCRATCH, "junit.xml");
  const options = ["--timeout=240000", "--reporter=junit", `--reporter-outfile=${report}`, ...parallel, ...pattern];
  try {
    if (prepare && !(await bun("test/cluster/support/prepare.ts"))) return false;
    const passed = await bun("test", ...options, ...files.map((file) => `./${file}`));
    if (!passed && existsSync(report)) failures.push(...failuresIn(Bun.XML.parse(await readFile(report)).testsuites));
    return passed;
  } finally {
    await rm(TEST_SCRATCH, { recursive: true, force: true });
  }
}

/** Uses the cluster in `folder` if it is up, and otherwise starts one for this run. */
async function runOnOwnCluster(folder, files, prepare) {
  const env = { GOGC, CLUSTER_DIR: folder, TEST_KUBECONFIG: join(folder, "state/kubeconfig") };
  const wasUp = await succeeds([CLUSTER_SH, "status"], env);
  if (!wasUp && (interrupted || !(await succeeds([CLUSTER_SH, "up"], env)))) return false;
  try {
    return await runTests(files, { enter: [CLUSTER_SH, "exec"], env, prepare });
  } finally {
    if (!wasUp) await succeeds([CLUSTER_SH, "down"], env);
  }
}

/** Takes files from `queue` until it is empty. Two calls share one queue. */
async function runAlone(queue) {
  let passed = true;
  for (const file of queue) {
    if (file === UPGRADE) {
      if (!(await hasReleasedCommit())) {
        console.warn(`skipped ${file}: commit ${RELEASED_COMMIT} is not here. Run \`git fetch --unshallow\``);
        continue;
      }
      // Building the release installs its dependencies, which cannot be done from inside the cluster's network.
      await releasedExecutable();
    }
    const folder = await mkdtemp("/var/tmp/rouse-alone-");
    if (await runOnOwnCluster(folder, [file], false)) await rm(folder, { recursive: true, force: true });
    else {
      console.error(`${file} failed; its cluster's logs are in ${folder}/state/log`);
      passed = false;
    }
  }
  return passed;
}

const wanted = positionals.map((path) => relative(ROOT, resolve(path)));
const files = (await Array.fromAsync(new Bun.Glob("test/cluster/**/*.test.ts").scan(ROOT)))
  .filter((file) => wanted.length === 0 || wanted.some((path) => file.startsWith(path)))
  .sort();
if (files.length === 0) {
  console.error(`no cluster test matches ${positionals.join(", ")}`);
  process.exit(2);
}
const { alone = [], shared = [] } = Object.groupBy(files, (file) => (file.startsWith(ALONE) ? "alone" : "shared"));

let results;
if (values.kubeconfig) {
  for (const file of alone) console.warn(`skipped ${file}: it needs a cluster that it may break`);
  const env = { TEST_KUBECONFIG: resolve(values.kubeconfig), TEST_LOAD_IMAGE: values["load-image"] };
  results = [shared.length === 0 || (await runTests(shared, { env, prepare: true }))];
} else if (await succeeds([CLUSTER_SH, "install"])) {
  const folder = resolve(process.env.CLUSTER_DIR ?? "/var/tmp/rouse-cluster");
  const queue = alone.toSorted((one, other) => (other === FAULTS) - (one === FAULTS)).values();
  results = [shared.length === 0 || (await runOnOwnCluster(folder, shared, true))];
  results.push(...(await Promise.all([runAlone(queue), runAlone(queue)])));
}
for (const failure of failures) console.error(`\nfailed: ${failure}`);
process.exit(results?.every(Boolean) ? 0 : 1);
