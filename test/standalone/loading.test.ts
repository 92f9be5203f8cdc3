import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { quick, stepsOn } from "../scenarios/stage.ts";
import { eventually } from "../support/eventually.ts";
import { times } from "../support/request.ts";
import { envOf } from "../support/workload.ts";
import { standaloneStage } from "./stage.ts";

const stage = await standaloneStage();
const { revisionIs, release } = stepsOn(stage);

test.concurrent.if(stage.hasGunicorn).each(["auto", "http1"])(
  "a second gunicorn gets no request while it imports, with the %s strategy (needs gunicorn)",
  async (strategy) => {
    const loaded = join(stage.folder.path, `${strategy}.loaded`);
    const container = stage.gunicorn("slow");
    container.env.push(...envOf({ LOADED: loaded }));
    const scaling = { target: 1, "max-scale": 2, window: "60s" };
    const annotations = { "rouse.dev/probe": strategy, "rouse.dev/min-ready": "0s" };
    await Bun.write(loaded, "");
    await release(quick(strategy, container, { scaling: { ...scaling, metric: "rps" }, annotations }));
    rmSync(loaded);

    const revision = `${strategy}-00001`;
    const servedBy = async () => new Set((await times(6, () => stage.request(strategy))).map(({ text }) => text)).size;
    await eventually(async () => {
      await servedBy();
      const [hostname, port] = (await stage.revision(revision)).instances[1].address.split(":");
      (await Bun.connect({ hostname, port: Number(port), socket: { data() {} } })).end();
    });
    // Several times as long as the gateway takes to find an open port.
    await Bun.sleep(800);
    expect((await stage.revision(revision)).instances).toMatchObject([{ state: "ready" }, { state: "probing" }]);
    expect(await servedBy()).toBe(1);

    await Bun.write(loaded, "");
    await revisionIs(revision, { scale: { ready: 2 } });
    expect(await servedBy()).toBe(2);
  },
);
