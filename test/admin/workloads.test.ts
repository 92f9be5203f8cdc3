import { expect, test } from "bun:test";
import { INDEX_KEPT_MS } from "../../routes/workload-index.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { routeTo, serveState } from "./support/state.ts";

const CRASHED = { state: "failing", ready: "False", reason: "ExitCode3", message: "It exited." };
const rowsOf = ({ items }) => items.map(({ kind, name, state }) => `${kind} ${name} ${state}`);

test("a workload follows its revisions and its Service as they come, change and go", async () => {
  await using admin = serveState();
  const { state } = admin;
  const rows = async () => rowsOf(await admin.json("/v1/workloads"));
  state.addRevision("api", { kind: "Deployment" });
  state.addService("web");
  expect(await rows()).toEqual(["Deployment api asleep", "KnativeService web asleep"]);
  state.addRevision("web-00002", { configuration: "web", ...CRASHED });
  expect(await rows()).toEqual(["KnativeService web failing", "Deployment api asleep"]);
  state.addRevision("web-00002", { configuration: "web", state: "serving" });
  state.remove("KnativeService", "web");
  expect(await rows()).toEqual(["Deployment api asleep", "Configuration web serving"]);
  for (const name of ["web-00001", "web-00002"]) state.remove("Revision", name);
  expect(await rows()).toEqual(["Deployment api asleep"]);
  expect((await admin.json("/v1/overview")).states).toEqual({
    failing: 0,
    serving: 0,
    waking: 0,
    standby: 0,
    asleep: 1,
  });
});

test.each([
  ["https://SHOP.test:8443/cart?id=1", ["api"]],
  ["shop.test/cart", ["api"]],
  ["op.te", ["api"]],
  ["http://pr-7.preview.test/", ["preview"]],
  ["exitcode3", ["web"]],
  ["web-00001", ["web"]],
  ["deployment", ["api", "other", "preview"]],
  ["http://[", []],
])("a search for %s finds %j", async (search, names) => {
  await using admin = serveState();
  const { state } = admin;
  state.addService("web", {}, CRASHED);
  for (const [name, host] of Object.entries({ api: "shop.test", preview: "*.preview.test", other: "" })) {
    state.addRevision(name, { kind: "Deployment" });
    state.routeList.push(routeTo(name, host, `Deployment/default/${name}`));
  }
  const { items } = await admin.json(`/v1/workloads?${new URLSearchParams({ search })}`);
  expect(items.map(({ name }) => name)).toEqual(names);
});

test("an existing workload is listed with its hosts, and has the routes that lead to it", async () => {
  await using admin = serveState();
  admin.state.addRevision("api", { kind: "Deployment" });
  admin.state.routeList = [routeTo("one", "a.test", "Deployment/default/api"), routeTo("two", "b.test", undefined)];
  expect((await admin.json("/v1/workloads")).items).toMatchObject([{ hosts: ["a.test"] }]);
  expect((await admin.json("/v1/routes?workload=Deployment/default/api")).items).toMatchObject([{ name: "one" }]);
});

test("a stuck wake-up, a failed request and a lost replica are warnings, and a superseded revision is not", async () => {
  await using admin = serveState();
  const { state } = admin;
  const Active = { type: "Active", status: "Unknown", reason: "Unschedulable", message: "No node has room." };
  state.addService("stuck", {}, { state: "waking", conditions: [Active] });
  state.addRevision("stuck-00000", { configuration: "stuck", ready: "False", superseded: true });
  const { stats } = state.addService("flaky", {}, { state: "serving" });
  const problems = async () => (await admin.json("/v1/problems")).items.map((it) => [it.name, it.severity, it.reason]);
  expect(await problems()).toEqual([["stuck", "warning", "Unschedulable"]]);
  stats.countFailure({ cause: "connection-reset", lastAtMs: Date.now(), retried: false });
  expect(await problems()).toContainEqual(["flaky", "warning", "connection-reset"]);
  state.peersUnreachable.handoff = 1;
  expect(await problems()).toContainEqual(["This replica", "warning", "PeerUnreachable"]);
});

test("a failed request is noticed however many Services are broken and have no revision", async () => {
  await using admin = serveState();
  const { state } = admin;
  const warnings = async () => (await admin.json("/v1/problems?severity=warning")).items.map(({ name }) => name);
  await warnings();
  for (let index = 0; index < 100; index++) {
    state.addService(`app-${index}`, { ready: "False", reason: "InvalidSpec" });
    state.remove("Revision", `app-${index}-00001`);
  }
  const { stats } = state.addService("flaky", {}, { state: "serving" });
  stats.countFailure({ cause: "connection-reset", lastAtMs: Date.now(), retried: false });
  expect(await warnings()).toEqual(["flaky"]);
});

test("a workload with a bad annotation is listed with that reason, and found by it", async () => {
  await using admin = serveState();
  admin.state.addRevision("fine", { kind: "Deployment" });
  const { ref } = admin.state.addRevision("typo", { kind: "Deployment" });
  const problems = [{ severity: "warning", reason: "InvalidValue", message: "That is no schedule." }];
  admin.state.objectList = [{ ...ref, problems, listeners: [] }];
  const { items } = await admin.json("/v1/workloads?search=InvalidValue");
  expect(items).toMatchObject([{ name: "typo", reason: "InvalidValue" }]);
});

test("every problem has a next step, which follows its message", async () => {
  await using admin = serveState();
  const message = "The TLS handshake failed.";
  const Reachable = { type: "Reachable", status: "False", severity: "Warning", reason: "Unreachable", message };
  admin.state.addRevision("api", { kind: "Deployment", state: "serving", conditions: [Reachable] });
  const problems = ["InvalidCertificateRef", "NeverHeardOf"].map((reason) => ({ severity: "error", reason, message }));
  admin.state.objectList = [{ kind: "Gateway", namespace: "default", name: "edge", problems, listeners: [] }];
  expect((await admin.json("/v1/problems")).items.map(({ nextStep }) => nextStep)).toEqual([
    expect.stringContaining("speaks TLS"),
    expect.stringContaining("in the Secret"),
    "Correct what the message names.",
  ]);
});

test("sleepers are read once however often the dashboard asks, and not followed once it has closed", async () => {
  const clock = new SimulatedClock();
  await using admin = serveState({ clock });
  let reads = 0;
  for (let index = 0; index < 1_000; index++) {
    const revision = admin.state.addService(`app-${index}`);
    const report = revision.report();
    revision.report = () => {
      reads++;
      return report;
    };
  }
  await admin.json("/v1/overview");
  expect(reads).toBe(1_000);
  for (const path of ["overview", "problems", "workloads?limit=10", "workloads/default/app-7", "revisions?limit=5"])
    expect((await admin.get(`/v1/${path}`)).status).toBe(200);
  expect(reads).toBe(1_000 + 10 + 1 + 5);
  await clock.advance(INDEX_KEPT_MS);
  expect(admin.state.listeners.size).toBe(0);
});

test.each(["workloads", "routes"])("the pages of %s hold each item once and in order", async (list) => {
  await using admin = serveState();
  for (let index = 0; index < 450; index++) {
    const name = `app-${(index * 37) % 450}`;
    admin.state.addRevision(name, { kind: "Deployment" });
    admin.state.routeList.push(routeTo(name, `${name}.test`, undefined), routeTo(name, `www.${name}.test`, undefined));
  }
  const names = [];
  for (let token = ""; token !== undefined; ) {
    const page = await admin.json(`/v1/${list}?limit=45${token && `&continue=${token}`}`);
    names.push(...page.items.map(({ name }) => name));
    token = page.continue;
  }
  const all =
    list === "routes"
      ? admin.state.routeList.map(({ source }) => source)
      : admin.state.revisions().map(({ ref }) => ref);
  expect(names).toEqual(all.map(({ name }) => name).sort());
});
