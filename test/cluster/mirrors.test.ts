import { afterAll, describe, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { steadyLoad, tally } from "../support/request.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace, isInstalled } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import {
  applyClusterWide,
  comesToAnswer,
  gatewayApiObject as object,
  plainApp,
  reachesReplicas,
} from "./support/routes.ts";
import { scaledApp } from "./support/workloads.ts";

describe.skipIf(!(await isInstalled("HTTPRoute")))("mirrors (need the Gateway API's CRDs)", () => {
  afterAll(cleanUp);

  test("copies reach a workload while it is awake, and neither wake it nor keep it awake", async () => {
    const team = await createNamespace("mirrors");
    const requestMirror = { backendRef: { name: "shadow", port: 80 }, fraction: { numerator: 50 } };
    const rule = { filters: [{ type: "RequestMirror", requestMirror }], backendRefs: [{ name: "web", port: 80 }] };
    await applyClusterWide(object("GatewayClass", team.name, { controllerName: "rouse.dev/gateway" }));
    await team.apply(
      await plainApp("web"),
      await scaledApp("shadow", { env: { NAME: "shadow" } }),
      object("Gateway", "edge", {
        gatewayClassName: team.name,
        listeners: [{ name: "http", port: 80, protocol: "HTTP" }],
      }),
      object("HTTPRoute", "web", { parentRefs: [{ name: "edge" }], hostnames: ["web.test"], rules: [rule] }),
    );
    const gateway = await startGateway({ namespaces: [team] });
    const counts = (outcome) =>
      eventually(async () => {
        const metrics = await (await fetch(`http://${gateway.addresses.admin}/metrics`)).text();
        const labels = `kind="Deployment",namespace="${team.name}",revision="shadow",outcome="${outcome}"`;
        expect(metrics).toContain(`rouse_mirrored_requests_total{${labels}} `);
      });

    await comesToAnswer("web", gateway, "web.test");
    await using load = steadyLoad(() => gateway.request("web.test"));
    await counts("asleep");
    expect((await team.get("Deployment", "shadow")).spec.replicas).toBe(0);

    await comesToAnswer("shadow", gateway, "shadow.test");
    await counts("sent");
    await reachesReplicas(team, "shadow", 0);
    const answers = await load.stop();
    expect(tally(answers.map(({ status, json }) => json?.name ?? status))).toEqual({ web: answers.length });
  }, 300_000);
});
