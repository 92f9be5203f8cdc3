import { afterAll, beforeAll, expect, test } from "bun:test";
import { chromiumPath, launchChromium, openPage, shows } from "../admin/support/chromium.ts";
import { serveState } from "../admin/support/state.ts";
import { cli } from "../cli/support.ts";

const GIB = 2 ** 30;
const WEB = {
  kind: "KnativeService",
  namespace: "shop",
  name: "web",
  asleepSeconds: 273_600,
  standbySeconds: 125,
  savedCpuCoreSeconds: 136_800,
  savedMemoryByteSeconds: 100 * GIB,
  fullSize: { cpuCores: 0.5, memoryBytes: GIB },
};
const BARE = {
  kind: "Deployment",
  namespace: "default",
  name: "bare",
  asleepSeconds: 59.5,
  standbySeconds: 0,
  savedCpuCoreSeconds: 0,
  savedMemoryByteSeconds: 0,
  fullSize: { cpuCores: 0, memoryBytes: 0 },
};
const TOTAL = {
  asleepSeconds: 273_659.5,
  standbySeconds: 125,
  savedCpuCoreSeconds: 136_800,
  savedMemoryByteSeconds: 100 * GIB,
  workloads: 2,
  withoutCpuRequest: 1,
  withoutMemoryRequest: 1,
};

let admin;
beforeAll(() => {
  admin = serveState();
  admin.state.savingsList = [WEB, BARE];
  admin.state.addService("web", { namespace: "shop" });
});
afterAll(() => admin[Symbol.asyncDispose]());

const get = (...args) => cli(["get", "savings", "--admin", admin.address, ...args]);

test("the API's total covers all that match, whatever the page", async () => {
  expect(await admin.json("/v1/savings?limit=1")).toEqual({
    items: [BARE],
    continue: expect.any(String),
    total: TOTAL,
  });
  expect(await admin.json("/v1/savings?namespace=shop")).toMatchObject({ items: [WEB], total: { workloads: 1 } });
  expect(await admin.json("/v1/savings?name=absent")).toMatchObject({ items: [], total: { asleepSeconds: 0 } });
});

test("the metrics have each figure", async () => {
  const labels = 'kind="KnativeService",namespace="shop",workload="web"';
  expect((await (await admin.get("/metrics")).text()).split("\n").filter((line) => line.includes(labels))).toEqual([
    `rouse_asleep_seconds_total{${labels}} 273600`,
    `rouse_standby_seconds_total{${labels}} 125`,
    `rouse_saved_cpu_core_seconds_total{${labels}} 136800`,
    `rouse_saved_memory_byte_seconds_total{${labels}} ${100 * GIB}`,
  ]);
});

test("rouse get savings has readable units and a total, and says where no request is set", async () => {
  const [text, json, absent] = await Promise.all([get(), get("-o", "json"), get("absent")]);
  expect(text.stdout.split("\n").map((line) => line.split(/ {2,}/))).toEqual([
    ["NAMESPACE", "NAME", "KIND", "ASLEEP", "STANDBY", "CPU-SAVED", "MEMORY-SAVED"],
    ["default", "bare", "Deployment", "59s", "0s", "no request set", "no request set"],
    ["shop", "web", "KnativeService", "3d4h", "2m5s", "38 core-hours", "100 GiB-seconds"],
    ["TOTAL", "-", "-", "3d4h", "2m5s", "38 core-hours", "100 GiB-seconds"],
    [""],
    [expect.stringContaining("1 workload requests no CPU, and 1 workload requests no memory")],
    [""],
  ]);
  expect(JSON.parse(json.stdout)).toEqual({ items: [BARE, WEB], total: TOTAL });
  expect(absent).toMatchObject({ code: 1, stderr: expect.stringContaining("is named absent") });
});

test.skipIf(!chromiumPath)("with chromium on the PATH, a phone shows the total and a workload's own", async () => {
  await using browser = await launchChromium();
  const page = await openPage(browser, { viewport: { width: 375, height: 700 } });
  await page.goto(`http://${admin.address}/`);
  const figures = ["CPU\n38 core-hours", "Memory\n100 GiB-seconds", "Asleep\n3d4h", "On standby\n2m5s"];
  await shows(page, "[aria-label=Saved]", ...figures, "requests no CPU");
  expect(await page.locator(".savers a").allInnerTexts()).toEqual(["web", "bare"]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  await page.getByRole("link", { name: "web" }).click();
  await shows(page, "main", "web-00001", ...figures);
});
