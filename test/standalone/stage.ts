import { afterAll } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../support/standalone.ts";
import { envOf, localApp } from "../support/workload.ts";

const WSGI = join(import.meta.dir, "../scenarios/wsgi");

/** The stage of test/scenarios, on a standalone gateway that lasts as long as the calling file's tests. */
export async function standaloneStage() {
  const gateway = await serve();
  afterAll(() => gateway[Symbol.asyncDispose]());
  const remove = (file) => rmSync(join(gateway.folder.path, file));
  // A warning about a manifest names its file, where a cluster has an Event on the object.
  const about = (name) => (line) =>
    line.name === name || line.revision === `default/${name}` || line.detail?.includes(`/${name}.yaml:`);
  return {
    ...gateway,
    startsAtOnce: 20,
    startSeconds: 15,
    bun: process.execPath,
    app: localApp,
    hasGunicorn: Bun.which("gunicorn") !== null,
    gunicorn: (module) => ({
      command: ["gunicorn", "--bind=127.0.0.1:$(PORT)", `${module}:app`],
      workingDir: WSGI,
      env: envOf({ PYTHONDONTWRITEBYTECODE: 1 }),
    }),
    fuse: (name) => ({
      env: envOf({ CRASH_IF_FILE: `${name}.blown` }),
      blow: () => gateway.folder.write(`${name}.blown`, ""),
      mend: () => remove(`${name}.blown`),
    }),
    remove: (name) => remove(`${name}.yaml`),
    history: (name) => gateway.admin(`/v1/revisions/default/${name}/history`),
    events: (name) => gateway.logs.filter(about(name)).map((line) => ({ message: line.detail, ...line })),
    crashLines: (name) => gateway.logs.filter(about(name)).filter(({ msg }) => msg === "instance crashed"),
  };
}
