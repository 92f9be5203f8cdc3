import { expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { http2Request, http2Session } from "../support/http2.ts";
import { serve } from "../support/standalone.ts";
import { knativeService, localApp } from "../support/workload.ts";

test("with 1,024 descriptors, a flooded revision is refused while a sleeper wakes and health is answered", async () => {
  const service = (name, scaling) => knativeService(name, { scaling, containers: [localApp()] });
  await using gateway = await serve([service("busy", { "max-scale": 1 }), service("sleeper", { "initial-scale": 0 })], {
    descriptors: 1024,
  });
  await eventually(async () => expect((await gateway.request("busy")).status).toBe(200));
  using sessions = new DisposableStack();
  for (let connection = 0; connection < 5; connection++) {
    const session = sessions.use(http2Session(`http://${gateway.address}`));
    for (let count = 0; count < 256; count++)
      http2Request(session, { ":authority": gateway.hostOf("busy"), ":path": "/hold" });
  }
  await eventually(async () => {
    const { inFlight, failures } = await gateway.revision("busy-00001");
    expect(failures).toMatchObject([{ cause: "descriptor-share", count: 1280 - inFlight }]);
  });
  expect((await gateway.request("sleeper")).status).toBe(200);
  expect(await gateway.admin("/healthz")).toMatchObject({ status: "ok" });
  expect(await gateway.revision("busy-00001")).toMatchObject({ state: "serving", instances: [{ state: "ready" }] });
});
