import { expect, test } from "bun:test";
import { rouse, serve } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { knativeService, localApp, toYaml } from "../support/workload.ts";

const sleeper = (name, annotations) =>
  knativeService(name, { scaling: { "initial-scale": 0 }, containers: [localApp()], metadata: { annotations } });

test.concurrent("an auth service wakes by its cluster-local name, and the workload only for whom it admits", async () => {
  await using gateway = await serve([
    sleeper("sso"),
    sleeper("wiki", {
      "rouse.dev/auth-url": "http://sso.default.svc.cluster.local/?status=$cookie_verdict",
      "rouse.dev/auth-signin": "/start",
      "rouse.dev/auth-response-headers": "X-Instance",
    }),
  ]);
  const ask = (verdict) =>
    gateway.request("wiki", "/", { headers: { cookie: `verdict=${verdict}`, "x-instance": "a" } });
  expect((await ask(401)).headers.location).toBe("/start?rd=http://wiki.default.localhost%2F");
  expect((await gateway.revision("wiki-00001")).instances).toEqual([]);
  const { json } = await ask(200);
  expect(json.headers["x-instance"]).toBe((await gateway.request("sso")).json.instance);
});

test.concurrent.each([
  [[], ['"sso/auth" is not valid', "127.0.0.1 is a loopback address", "only the gateway may set Host"]],
  [["--standalone"], ['"sso/auth" is not valid', "only the gateway may set Host"]],
])("rouse check %j fails on what the gateway would refuse", async (flags, errors) => {
  using folder = tempFolder();
  folder.write("typo.yaml", toYaml(sleeper("typo", { "rouse.dev/auth-url": "sso/auth" })));
  const local = { "rouse.dev/auth-url": "http://127.0.0.1/", "rouse.dev/auth-response-headers": "Host" };
  folder.write("wiki.yaml", toYaml(sleeper("wiki", local)));
  const { exited, lines } = rouse(["check", "-f", folder.path, ...flags]);
  expect(await exited).toBe(1);
  expect(lines.filter((line) => line.startsWith("error:"))).toEqual(errors.map((it) => expect.stringContaining(it)));
});
