import { expect, test } from "bun:test";
import { addressProblem } from "../../src/model/addresses/address-rule.ts";
import { isListed } from "../../src/serve/leaving.ts";
import { ownPorts } from "../../src/serve/own-ports.ts";
import { singleHost } from "../../src/serve/port-host.ts";
import { systemClock } from "../../src/system-clock.ts";
import { eventually } from "../support/eventually.ts";
import { ApiServer } from "./api-server.ts";
import { LOOPBACK } from "./backends.ts";
import { startGateway } from "./gateway.ts";

/** A whole gateway whose one pod, at first named `a`, serves the Service of a Gateway. */
async function setUp() {
  const server = new ApiServer();
  const edit = (labels) => {
    const listeners = [{ name: "http", port: 80, protocol: "HTTP" }];
    const spec = { gatewayClassName: "rouse", listeners, infrastructure: { labels } };
    server.put("Gateway", { metadata: { namespace: "own-service", name: "edge" }, spec });
  };
  server.put("GatewayClass", { metadata: { name: "rouse" }, spec: { controllerName: "rouse.dev/gateway" } });
  edit({});
  const host = singleHost(LOOPBACK);
  const running = await startGateway(server, systemClock, { servicePerGateway: true }, host);
  const { gateway } = running;
  async function replacePod(name) {
    host.pods()[0].name = name;
    gateway.controller.peersChanged();
    await eventually(() => expect(isListed(gateway, name)).toBe(true));
  }
  async function stop() {
    await running[Symbol.asyncDispose]();
    await server[Symbol.asyncDispose]();
  }
  await replacePod("a");
  return { server, gateway, host, edit, replacePod, [Symbol.asyncDispose]: stop };
}

test.each(["Gateway", "Service"])("a pod leaves a Gateway's slices while the %s cannot be written", async (kind) => {
  await using rig = await setUp();
  const { server, gateway } = rig;
  server.forbidden = [kind];
  rig.edit({ team: "shop" });
  await eventually(() => expect(server.all("Event").map(({ reason }) => reason)).toContain("WriteRefused"));
  expect(isListed(gateway, "a")).toBe(true);
  await rig.replacePod("b");
  expect(isListed(gateway, "a")).toBe(false);
  await eventually(() => {
    if (kind === "Gateway") expect(server.all("Service")[0].metadata.labels.team).toBe("shop");
    else expect(JSON.stringify(server.all("Gateway")[0].status)).toContain("cannot write Service edge-rouse");
  });
});

test("a pod in its shutdown delay stays in a Gateway's slice as terminating, and does not wait to leave it", async () => {
  await using rig = await setUp();
  rig.host.pods()[0].terminating = true;
  rig.gateway.controller.peersChanged();
  await eventually(() => expect(isListed(rig.gateway, "a")).toBe(false));
  const [slice] = rig.server.all("EndpointSlice");
  expect(slice.endpoints.map(({ conditions }) => conditions)).toEqual([
    { ready: false, serving: true, terminating: true },
  ]);
});

test("a route may not call a Gateway's Service, and no route of Service rouse stands in for it", async () => {
  await using rig = await setUp();
  const [service] = rig.server.all("Service");
  rig.server.put("Service", { ...service, spec: { ...service.spec, clusterIPs: ["192.0.2.7"] } });
  await eventually(() => {
    const problem = addressProblem([{ host: "192.0.2.7", port: 80 }], ownPorts(rig.gateway, "rouse-system", []));
    expect(problem).toEqual({ message: "192.0.2.7 is a Gateway's Service", isGateway: false });
  });
});
