import { afterAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, isInstalled, kubectl } from "../support/cluster.ts";
import { startGateway } from "../support/gateway.ts";
import { comesToAnswer, gatewayApiObject as object } from "../support/routes.ts";
import { GATEWAY_API_CRDS as CRDS } from "../support/shell.ts";

afterAll(cleanUp);

test.skipIf(!existsSync(CRDS))("Gateway API routes are served when their CRDs come after the gateway", async () => {
  const team = await createNamespace("later");
  const gateway = await startGateway({ namespaces: [team] });
  expect(await isInstalled("HTTPRoute")).toBe(false);

  await kubectl(["apply", "--server-side", "-f", CRDS]);
  await kubectl(["wait", "--for=condition=Established", "customresourcedefinitions", "--all"]);
  const filters = [{ type: "RequestRedirect", requestRedirect: { scheme: "https" } }];
  await team.apply(
    object("GatewayClass", "rouse", { controllerName: "rouse.dev/gateway" }),
    object("Gateway", "edge", { gatewayClassName: "rouse", listeners: [{ name: "http", port: 80, protocol: "HTTP" }] }),
    object("HTTPRoute", "all", { parentRefs: [{ name: "edge" }], rules: [{ filters }] }),
  );
  await comesToAnswer(302, gateway, "any.test");
  await team.kubectl("wait", "--for=condition=Programmed", "gateway/edge");
});
