// What an operator sees of existing workloads through the command line.
import { afterAll, expect, test } from "bun:test";
import { cli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { cleanUp } from "./support/clean-up.ts";
import { createNamespace } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { ingress, scaledApp, service } from "./support/workloads.ts";

afterAll(cleanUp);

const team = await createNamespace("operator");
const gateway = await startGateway({ namespaces: [team] });
await team.apply(
  await scaledApp("web"),
  await scaledApp("crash", { replicas: 1, env: { CRASH_AFTER_MS: 0, EXIT_CODE: 3 } }),
  service("empty"),
  ingress("empty", "empty.test"),
  ingress("ghost", "ghost.test"),
);

function prints(args, pattern) {
  return eventually(async () => {
    expect((await cli([...args, "--admin", gateway.addresses.admin])).stdout).toMatch(pattern);
  });
}

test("describe times each step of a Deployment's cold start", async () => {
  await gateway.routes("web.test");
  expect((await gateway.request("web.test")).status).toBe(200);
  await prints(["describe", "web"], /FIRST-BYTE\n +[\d:]+( +[\d.]+ m?s){5}$/m);
});

test.each([
  [["get", "revisions"], /crash +Deployment +failing .* ExitCode3$/m],
  [["describe", "crash"], /crashing on purpose\nNext step: +Read the program's output/],
  [["describe", "empty"], /^Next step: +Check the Service's selector/m],
  [["explain", "ghost.test"], /^Next step: .* describe Ingress ghost$/m],
])("%j says what is wrong", prints);
