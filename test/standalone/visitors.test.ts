import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromiumPath, launchChromium, openPage } from "../admin/support/chromium.ts";
import { eventually } from "../support/eventually.ts";
import { serve } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { APP, knativeService, localApp } from "../support/workload.ts";

if (!chromiumPath) console.warn("Skipping the waiting page's tests in a browser: there is no chromium on PATH.");

/** Unlike a name under `localhost`, this is no secure context, so a browser sends it no Fetch Metadata. */
const PLAIN_HOST = "plain.default.example.test";
const NAVIGATION = { "sec-fetch-mode": "navigate", "sec-fetch-dest": "document" };
const gates = tempFolder();
const letStart = (name, script = "") => writeFileSync(join(gates.path, name), script);

/** A sleeper whose start lasts until the test calls `letStart`. */
function gated(name, { window = "60s", ...fields } = {}) {
  const script = 'until [ -e "$0" ]; do sleep 0.25; done; sleep 0.05; . "$0"; exec "$@"';
  return knativeService(name, {
    scaling: { "initial-scale": 0, window },
    annotations: { "rouse.dev/waiting-page": "0", "rouse.dev/min-ready": "0s" },
    containers: [{ command: ["sh", "-c", script, join(gates.path, name), process.execPath, APP] }],
    ...fields,
  });
}

let gateway = {};
let browser = null;
beforeAll(async () => {
  const crawled = knativeService("crawled", {
    scaling: { "initial-scale": 0, window: "6s" },
    annotations: { "rouse.dev/no-wake-agents": "Bot\n", "rouse.dev/min-ready": "0s" },
    containers: [localApp()],
  });
  const names = ["scriptless", "broken", "forgotten", "filtered", "cors", "split", "method", "download"];
  const services = names.map((name) => gated(name, { containerConcurrency: 1 }));
  const left = gated("left", { window: "6s", metadata: { annotations: { "rouse.dev/rollback": "true" } } });
  gateway = await serve([...services, left, gated("again", { window: "6s" }), crawled]);
  if (chromiumPath)
    browser = await launchChromium("--no-proxy-server", `--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`);
});
afterAll(async () => {
  await browser?.close();
  await gateway[Symbol.asyncDispose]();
  gates[Symbol.dispose]();
});

const reaches = (name, state) =>
  eventually(async () => expect((await gateway.revision(`${name}-00001`)).state).toBe(state));

test.concurrent("the start outlasts the idle window, though its only client got the page and never came back", async () => {
  const page = await gateway.request("left", "/", { headers: NAVIGATION });
  expect([page.status, page.headers["rouse-error"]]).toEqual([503, "waking"]);
  await eventually(async () =>
    expect((await gateway.revision("left-00001")).scale.reason).toBe("an instance is starting"),
  );
  letStart("left");
  await reaches("left", "serving");
  expect((await gateway.revision("left-00001")).failures).toBeUndefined();
  expect(gateway.logs.filter((line) => line.level !== "info" && JSON.stringify(line).includes("left-00001"))).toEqual(
    [],
  );
});

test.concurrent("a crawler does not wake it, is served while it is awake, and does not keep it awake", async () => {
  const crawl = () => gateway.request("crawled", "/", { headers: { "user-agent": "Googlebot/2.1" } });
  expect((await crawl()).headers["rouse-error"]).toBe("asleep");
  expect((await gateway.revision("crawled-00001")).state).toBe("asleep");
  await gateway.request("crawled");
  expect((await crawl()).status).toBe(200);
  await eventually(async () => expect((await crawl()).headers["rouse-error"]).toBe("asleep"));
  await reaches("crawled", "asleep");
});

describe.skipIf(!chromiumPath)("the waiting page in Chromium", () => {
  /** A tab that notes each request that it makes, and whatever breaks the page's CSP or script. */
  async function newTab(options) {
    const tab = await openPage(browser, options);
    tab.sent = [];
    tab.problems = [];
    tab.on("request", (request) => tab.sent.push(`${request.method()} ${request.url()}`));
    tab.on("pageerror", (error) => tab.problems.push(error.message));
    tab.on("console", (message) => /Content Security Policy/.test(message.text()) && tab.problems.push(message.text()));
    return tab;
  }

  const urlOf = ({ address }, host, path = "/") => `http://${host}:${address.split(":")[1]}${path}`;
  const visit = (tab, name, path) => tab.goto(urlOf(gateway, gateway.hostOf(name), path));
  const shows = (tab, title) =>
    eventually(async () => expect(await tab.locator("h1").allInnerTexts()).toEqual([title]));
  /** What the workload says of the request that it has answered. */
  const reportIn = (tab) => eventually(async () => JSON.parse(await tab.innerText("pre")));

  test.concurrent("on plain HTTP it appears, asks only its own URL, and opens a one-time link once", async () => {
    await using plain = await serve([gated("plain")], { flags: ["--domain", "example.test"] });
    const tab = await newTab();
    const url = urlOf(plain, PLAIN_HOST, "//login?token=a%20b");
    expect((await tab.goto(`${url}#part`)).status()).toBe(503);
    await shows(tab, "Waking up");
    await eventually(() => expect(tab.sent).toEqual([`GET ${url}`, `OPTIONS ${url}`]));
    letStart("plain");
    const report = await reportIn(tab);
    expect(report).toMatchObject({ method: "GET", url: "//login?token=a%20b", requests: 1 });
    expect(report.headers["sec-fetch-mode"]).toBeUndefined();
    expect([tab.url(), tab.problems]).toEqual([`${url}#part`, []]);
  });

  test.concurrent("a later start is shown against the earlier one, and said to be slower", async () => {
    const tab = await newTab();
    await visit(tab, "again");
    letStart("again", "sleep 2");
    await reportIn(tab);
    rmSync(join(gates.path, "again"));
    await reaches("again", "asleep");
    const nowMs = Date.now();
    await tab.clock.setFixedTime(nowMs);
    await visit(tab, "again");
    expect(await tab.innerText("main")).toMatch(/Usually takes about \d+ seconds/);
    const progress = () => tab.evaluate(() => document.querySelector("progress").position);
    const first = await progress();
    await tab.clock.setFixedTime(nowMs + 500);
    await eventually(async () => expect(await progress()).toBeGreaterThan(first + 0.01));
    await tab.clock.setFixedTime(nowMs + 120_000);
    await shows(tab, "Still waking up");
    letStart("again");
    await reportIn(tab);
    expect(tab.problems).toEqual([]);
  });

  test.concurrent("without JavaScript it reloads into the workload too", async () => {
    const tab = await newTab({ javaScriptEnabled: false });
    await visit(tab, "scriptless", "/a?b#c");
    await eventually(() => expect(tab.sent.length).toBeGreaterThan(1));
    letStart("scriptless");
    expect(await reportIn(tab)).toMatchObject({ url: "/a?b", requests: 1 });
  });

  test.concurrent("a failed start is told without its reason, and only the visitor tries again", async () => {
    const tab = await newTab();
    await visit(tab, "broken", "/#c");
    letStart("broken", "echo secret; exit 1");
    await shows(tab, "This site could not start");
    expect(tab.sent.filter((line) => line.startsWith("GET"))).toHaveLength(2);
    const [response] = await Promise.all([tab.waitForNavigation(), tab.getByRole("link").click()]);
    expect([response.status(), response.headers()["rouse-error"]]).toEqual([503, "revision-failed"]);
    await shows(tab, "This site could not start");
    expect(await tab.content()).not.toMatch(/secret|broken|default\b(?!-src)/);
    expect(tab.url()).toEndWith("/#c");
  });

  test.concurrent("a forgotten tab stops asking", async () => {
    const tab = await newTab();
    const polls = [];
    await tab.route("**/*", (route) => (route.request().method() === "OPTIONS" ? polls.push(route) : route.continue()));
    await visit(tab, "forgotten");
    await eventually(() => expect(polls).toHaveLength(1));
    await tab.clock.setFixedTime(Date.now() + 16 * 60_000);
    await polls[0].fulfill({ status: 503, headers: { "rouse-error": "waking" } });
    await shows(tab, "Not ready yet");
    expect(polls).toHaveLength(1);
  });

  test.concurrent.each([
    ["a proxy refuses its poll", "filtered", { status: 405 }],
    ["a proxy answers its poll as a CORS preflight", "cors", { status: 204 }],
    ["its poll finds another revision failed", "split", { status: 503, headers: { "rouse-error": "revision-failed" } }],
    ["its poll finds another revision ready", "method", { status: 204, headers: { "rouse-waiting-page": "ready" } }],
  ])("if %s, it reloads with pauses until the workload answers", async (_, name, answer) => {
    const tab = await newTab();
    const loadedAtMs = [];
    await tab.route("**/*", (route) => {
      if (route.request().method() === "OPTIONS") return route.fulfill(answer);
      if (loadedAtMs.push(performance.now()) === 3) letStart(name);
      return route.continue();
    });
    await tab.goto(urlOf(gateway, gateway.hostOf(name)), { waitUntil: "commit" });
    expect(await reportIn(tab)).toMatchObject({ requests: 1 });
    // A slow machine only makes the pauses longer. Only the gateway's own "ready" skips the first.
    expect(loadedAtMs[2] - loadedAtMs[0]).toBeGreaterThan(name === "method" ? 1_900 : 3_900);
  });

  test.concurrent("a link to a download leaves a page that says where the file is", async () => {
    const tab = await newTab();
    await visit(tab, "download");
    const headers = { "content-disposition": "attachment" };
    await tab.route("**/*", (route) =>
      route.request().method() === "GET" ? route.fulfill({ headers, body: "a,b" }) : route.continue(),
    );
    const download = tab.waitForEvent("download");
    letStart("download");
    await download;
    expect(await tab.innerText("main")).toContain("look in your downloads");
  });
});
