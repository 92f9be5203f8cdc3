import { afterAll, expect, test } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { times } from "../../support/request.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, isReady, kubectl } from "../support/cluster.ts";
import { installGateway } from "../support/gateway.ts";
import { appService, LIMIT_MS } from "../support/knative.ts";

const COUNT = 250;
const CREATORS = 4;
const LOAD_LIMIT_MS = 600_000;
const IDLE_MS = 15_000;

afterAll(cleanUp);

/** The API server's own count of writes, by anyone, to the kinds that a gateway writes. Its Lease is not among them. */
async function writeCount() {
  return (await kubectl(["get", "--raw", "/metrics"]))
    .split("\n")
    .filter((line) => /^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE)"/.test(line))
    .filter((line) => /group="serving.knative.dev"|resource="(services|deployments|pods|events)"/.test(line))
    .reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

test(
  "among 250 sleeping Services an idle gateway writes nothing, and one more or less takes effect",
  async () => {
    await import("../support/prepare.ts");
    const ns = await createNamespace("many");
    const gateway = await installGateway({ namespaces: [], installFlags: ["--domain", "example.com"] });
    const send = (name) => gateway.request(`${name}.${ns.name}.example.com`, "/");
    const sleeper = await appService("unnamed", { scaling: { "initial-scale": 0 } });
    await times(CREATORS, async (first) => {
      for (let n = first; n < COUNT; n += CREATORS)
        await ns.create("KnativeService", { ...sleeper, metadata: { name: `app-${n}` } });
    });

    // Loading is over once everything is Ready and Kubernetes' own controllers have caught up too.
    let writes = await writeCount();
    await eventually(async () => {
      const before = writes;
      await Bun.sleep(5_000);
      writes = await writeCount();
      expect(writes).toBe(before);
      expect((await ns.list("KnativeService")).filter(isReady).length).toBe(COUNT);
    }, LOAD_LIMIT_MS);
    await Bun.sleep(IDLE_MS);
    expect(await writeCount()).toBe(writes);
    expect(await ns.pods()).toEqual([]);

    await ns.create("KnativeService", await appService("extra"));
    await ns.delete("KnativeService", "app-0");
    await eventually(async () => expect((await send("extra")).status).toBe(200), LIMIT_MS);
    await eventually(async () => expect(await ns.get("Route", "app-0")).toBeUndefined(), LIMIT_MS);
    await eventually(async () => expect((await send("app-0")).status).toBe(404));
    expect((await send(`app-${COUNT - 1}`)).status).toBe(200);
  },
  LOAD_LIMIT_MS + 300_000,
);
