import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { chromiumPath, launchChromium, openPage } from "./support/chromium.ts";
import { serveState } from "./support/state.ts";

if (!chromiumPath) console.warn("Skipping the dashboard's tests: there is no chromium on PATH.");

describe.skipIf(!chromiumPath)("the dashboard in Chromium", () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  async function open(admin, { hash = "", ...options } = {}) {
    const page = await openPage(browser, options);
    page.problems = [];
    page.on("pageerror", (error) => page.problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && page.problems.push(message.text()));
    page.on("request", (request) => request.url().includes(admin.address) || page.problems.push(request.url()));
    await page.goto(`http://${admin.address}/${hash}`);
    return page;
  }

  const shows = (page, selector, text) =>
    eventually(async () => expect(await page.innerText(selector)).toContain(text));
  const listed = (page, names) =>
    eventually(async () => expect(await page.locator("li b").allInnerTexts()).toEqual(names));

  test("shows a service's split, load, decisions and cold starts, loading nothing from outside", async () => {
    await using admin = serveState();
    const atMs = Date.now();
    admin.state.addService(
      "hello",
      {},
      { state: "serving", inFlight: 7, prediction: { pattern: "requests come about every 15 min", wakeAtMs: atMs } },
      {
        decisions: [{ atMs, from: 1, to: 3, reason: "21 at once / target 7 = 3" }],
        wakeUps: [{ atMs, cause: { kind: "request", host: "a.test", path: "/", client: "::1", agent: "<img src=x>" } }],
        coldStarts: [
          { requestAtMs: atMs, scaleCallAtMs: atMs + 2, probePassedAtMs: atMs + 300, firstByteAtMs: atMs + 1_250 },
        ],
        samples: [{ atMs, concurrency: 21, requests: 5, queued: 14, ready: 1, desired: 3 }],
      },
    );
    await using page = await open(admin);
    for (const text of [
      "http://hello.default.localhost:8080",
      "100%",
      "7 in flight",
      "Prediction: requests come about every 15 min; waking at ",
      "21 at once / target 7 = 3",
      "a request for a.test/ from ::1 (<img src=x>)",
      "300 ms",
      "1.25 s",
    ]) {
      await shows(page, "main", text);
    }
    expect(await page.getByRole("img", { name: "Queue: peak 14" }).count()).toBe(1);
    const widthOf = async (selector) => (await page.locator(selector).boundingBox()).width;
    expect((await widthOf("rect.step-3")) / (await widthOf("rect.step-4"))).toBeCloseTo(300 / 1_250, 1);
    expect(page.problems).toEqual([]);
  });

  test("puts what fails first, with the reason and next step, and markup in them stays text", async () => {
    await using admin = serveState();
    const message = "<img src=x onerror=alert(1)></script><b>bold</b>";
    admin.state.addService("apple");
    admin.state.addService(
      "zebra",
      { url: "javascript:alert(1)" },
      { state: "failing", ready: "False", reason: "OOMKilled", message },
    );
    await using page = await open(admin);
    await listed(page, ["zebra", "apple"]);
    await shows(page, "main", message);
    await shows(page, "main", "Raise the container's memory limit");
    expect(await page.locator("img, [href^=javascript]").count()).toBe(0);
    expect(page.problems).toEqual([]);
  });

  test("follows changes, says when the gateway is away, and catches up when it is back", async () => {
    await using admin = serveState();
    const { state, port } = admin;
    await using page = await open(admin);
    await shows(page, "main", "There are no services yet.");
    state.addService("first");
    await shows(page, "li", "asleep");
    state.addRevision("first-00001", { state: "waking" });
    await shows(page, "li", "waking");

    await admin[Symbol.asyncDispose]();
    await shows(page, "output", "unreachable");
    state.remove("KnativeService", "first");
    state.addService("second");
    await using _restarted = serveState({ state, port });
    await listed(page, ["second"]);
    await shows(page, "output", "live");
  });

  test("finds one of 1,000 services by keyboard alone, and keeps the focus through updates", async () => {
    await using admin = serveState();
    for (let index = 0; index < 1_000; index++) admin.state.addService(`app-${String(index).padStart(3, "0")}`);
    await using page = await open(admin);
    await shows(page, "nav", "Show more (900 left)");
    await page.keyboard.press("/");
    await page.keyboard.type("app-98");
    await eventually(async () => expect(await page.locator("li").count()).toBe(10));
    await page.keyboard.press("ArrowDown");
    admin.state.addRevision("app-981-00001", { state: "serving" });
    await shows(page, "ul", "serving");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await shows(page, "main", "app-981-00001");
    await page.getByRole("button", { name: "1 serving" }).press("Space");
    await listed(page, ["app-981"]);
  });

  test("opens on revisions where there are only existing workloads", async () => {
    await using admin = serveState();
    admin.state.addRevision("web", { kind: "Deployment" });
    await using page = await open(admin);
    await shows(page, "main", "Deployment in default");
    await shows(page, "main", "No route leads here.");
  });

  test("the first look shows a failing workload that has no service, and that this replica does not lead", async () => {
    await using admin = serveState();
    admin.state.leader = () => false;
    admin.state.addService("hello");
    admin.state.addRevision("web", { kind: "Deployment", state: "failing", ready: "False" });
    await using page = await open(admin);
    await shows(page, '.tabs a[href="#revisions"]', "1 failing");
    await shows(page, "main", "This replica is not the leader.");
  });

  test("stops saying live when the gateway falls silent without closing anything", async () => {
    await using admin = serveState({ clock: { after: () => () => {} } });
    await using page = await openPage(browser);
    await page.clock.install();
    await page.goto(`http://${admin.address}/`);
    await shows(page, "output", "live");
    await page.route("**/v1/**", () => {});
    await page.clock.fastForward(16_000);
    await shows(page, "output", "unreachable");
  });

  test("follows the system's theme until told otherwise, and remembers", async () => {
    await using admin = serveState();
    await using page = await open(admin, { colorScheme: "dark" });
    const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    expect(await isDark()).toBe(true);
    await page.getByRole("button", { name: "Light / dark" }).click();
    await page.reload();
    expect(await isDark()).toBe(false);
  });

  test("asks for the token", async () => {
    await using admin = serveState({ token: "right" });
    admin.state.addService("hello");
    await using page = await open(admin);
    for (const [token, outcome] of [
      ["wrong", "That token was refused."],
      ["right", "hello-00001"],
    ]) {
      await page.getByLabel("Admin token").fill(token);
      await page.keyboard.press("Enter");
      await shows(page, "body", outcome);
    }
  });
});
