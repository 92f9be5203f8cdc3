import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Faults } from "../../../src/model/faults.ts";
import { keyOf, refOf } from "../../../src/model/object.ts";
import { LocalPlatform } from "../../../src/platform/local/local-platform.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { eventually } from "../../support/eventually.ts";

/**
 * A local platform on a folder of its own, with no controller: the test plays that part.
 * The functions in `before` run ahead of `output`, `log` and `changed`, and may throw.
 */
export async function startPlatform({ files = {}, paths = ["."], clock = systemClock, before = {} } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "rouse-local-")));
  const write = (name, text) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  const [output, logs, objects] = [[], [], new Map()];
  const log = (message, fields) => {
    before.log?.(message);
    logs.push({ message, ...fields });
  };
  const logger = { debug: log, info: log, warn: log, error: log };
  const platform = new LocalPlatform({
    paths: paths.map((path) => join(folder, path)),
    clock,
    logger,
    faults: new Faults(clock, logger),
    output: (line) => {
      before.output?.(line);
      output.push(line);
    },
    progressDeadlineMs: 600_000,
    probeStrategies: ["auto"],
  });
  await platform.start({
    changed: (kind, object) => {
      before.changed?.(kind, object);
      objects.set(keyOf(refOf(kind, object)), object);
    },
    removed: (ref) => objects.delete(keyOf(ref)),
  });

  /** Runs a pod spec. `seen` gets the first instance each time that the platform announces a change. */
  async function deploy(spec, replicas = 1) {
    const ref = { kind: "Deployment", namespace: "default", name: "app-deployment" };
    const seen = [];
    const instances = () => workload.state()?.instances ?? [];
    const workload = platform.open(ref, [{ name: "http", target: 8080 }], () => seen.push(...instances().slice(0, 1)));
    const named = (container, index) => ({ name: `c${index}`, workingDir: folder, ...container });
    const containers = spec.containers.map(named);
    containers[0].ports = [{ containerPort: 8080 }];
    const template = { spec: { ...spec, containers, initContainers: spec.initContainers?.map(named) } };
    const metadata = { name: ref.name, namespace: ref.namespace };
    await platform.write({ op: "create", kind: "Deployment", object: { metadata, spec: { replicas, template } } });
    const call = (path, index = 0) =>
      eventually(() => fetch(`http://${instances()[index].host}:${instances()[index].ports.http}${path}`));
    return { ref, workload, instances, seen, call };
  }

  return {
    platform,
    folder,
    output,
    logs,
    objects,
    write,
    deploy,
    async [Symbol.asyncDispose]() {
      await platform.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
