import { expect, test } from "bun:test";
import { RevisionSchema } from "../../routes/schemas.ts";
import { cli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { serve } from "../support/standalone.ts";
import { knativeService } from "../support/workload.ts";
import { serveState } from "./support/state.ts";

const RESETS = `Bun.listen({ hostname: "0.0.0.0", port: Number(process.env.PORT), socket: { data(socket, bytes) {
  if (bytes.includes("/reset")) socket.terminate();
  else socket.end("HTTP/1.1 200 OK\\r\\nContent-Length: 0\\r\\nConnection: close\\r\\n\\r\\n");
} } })`;

function broken() {
  throw new Error("injected");
}

test("a workload's reset shows in the log, the access log, the metrics, the API and describe", async () => {
  const service = knativeService("rude", { containers: [{ command: [process.execPath, "-e", RESETS] }] });
  await using gateway = await serve([service], { flags: ["--access-log"] });
  const admin = gateway.addressOf("admin");
  await eventually(async () => expect((await gateway.request("rude")).status).toBe(200));
  for (let count = 0; count < 3; count++) expect((await gateway.request("rude", "/reset")).status).toBe(502);

  const report = await gateway.revision("rude-00001");
  const instance = report.instances[0].name;
  const cause = "connection-reset";
  expect(RevisionSchema.parse(report).failures).toMatchObject([
    { cause, error: "upstream-failed", count: 3, instance, recent: true },
  ]);
  expect(await (await fetch(`http://${admin}/metrics`)).text()).toContain(
    `rouse_failures_total{kind="Revision",namespace="default",revision="rude-00001",cause="${cause}"} 3\n`,
  );
  const { stdout } = await cli(["describe", "rude", "--admin", admin]);
  expect(stdout).toMatch(/^State: +serving, with failed requests in the last 5 minutes$/m);
  expect(stdout).toMatch(/^Last failure: +connection-reset: the instance reset the connection$/m);
  expect(stdout).toContain("Read the program's output");
  expect(gateway.logs.filter((line) => line.cause === cause)).toMatchObject([
    { level: "warn", msg: "the instance reset the connection", revision: "Revision/default/rude-00001", instance },
    ...Array(3).fill({ msg: "request", status: 502 }),
  ]);
});

test("describe gives a service that is Ready the advice for its revision's latest failure", async () => {
  await using admin = serveState();
  const { stats } = admin.state.addService("web");
  stats.countFailure({ cause: "connection-reset", lastAtMs: Date.now() - 1000, retried: false });
  stats.countFailure({ cause: "queue-limit", lastAtMs: Date.now(), retried: false });
  const { stdout } = await cli(["describe", "web", "--admin", admin.address]);
  expect(stdout.match(/^Next step: .*rouse.dev\/queue-limit/gm)).toHaveLength(2);
});

test("describe lists an old failure and one that was retried, and gives no advice for them", async () => {
  await using admin = serveState();
  const { stats } = admin.state.addRevision("web", { state: "serving" });
  stats.countFailure({ cause: "queue-limit", lastAtMs: Date.now() - 301_000, retried: false });
  stats.countFailure({ cause: "connection-refused", lastAtMs: Date.now(), address: "10.0.0.1:80", retried: true });
  const { stdout } = await cli(["describe", "web", "--admin", admin.address]);
  expect(stdout).toMatch(/^State: +serving$/m);
  expect(stdout).toMatch(/connection-refused .* at 10.0.0.1:80; the request was tried again\n.* queue-limit /);
  expect(stdout).not.toContain("Next step");
});

test.each(["/metrics", "/v1/revisions"])("a revision that throws is left out of %s, and is counted", async (path) => {
  await using admin = serveState();
  admin.state.addRevision("broken").report = broken;
  admin.state.addRevision("sound");
  const text = await (await admin.get(path)).text();
  expect([text.includes("sound"), text.includes("broken"), admin.faults.counts.admin]).toEqual([true, false, 1]);
});

test("an exception in the middle of a streamed answer cuts it, and is counted", async () => {
  await using admin = serveState();
  admin.state.revisions = broken;
  await expect(admin.get("/metrics").then((response) => response.text())).rejects.toThrow();
  expect([admin.faults.counts.admin, (await admin.get("/healthz")).status]).toEqual([1, 200]);
});
