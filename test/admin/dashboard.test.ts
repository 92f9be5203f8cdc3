import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { serve } from "../support/standalone.ts";
import { knativeService, localApp, toYaml } from "../support/workload.ts";
import { chromiumPath, launchChromium, openPage, shows } from "./support/chromium.ts";
import { routeTo, serveState } from "./support/state.ts";

if (!chromiumPath) console.warn("Skipping the dashboard's tests: there is no chromium on PATH.");

const CRASHED = { state: "failing", ready: "False", reason: "ExitCode3", message: "The program exited." };
const serving = (reason) => ({ state: "serving", scale: { desired: 1, ready: 1, reason, panic: false } });
const coldStart = (atMs) => ({
  requestAtMs: atMs,
  scaleCallAtMs: atMs + 2,
  scheduledAtMs: atMs + 20,
  addressAtMs: atMs + 90,
  probePassedAtMs: atMs + 300,
  firstByteAtMs: atMs + 1_250,
});

describe.skipIf(!chromiumPath)("the dashboard in Chromium", () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  async function open({ address }, hash = "", options = {}) {
    const page = await openPage(browser, options);
    page.problems = [];
    page.on("pageerror", (error) => page.problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && page.problems.push(message.text()));
    page.on("request", (request) => request.url().includes(address) || page.problems.push(request.url()));
    await page.goto(`http://${address}/${hash}`);
    return page;
  }

  const listed = (page, names, within = "main") =>
    eventually(async () => expect(await page.locator(`${within} .title a`).allInnerTexts()).toEqual(names));
  const focused = (page) => page.evaluate(() => document.activeElement.textContent);
  const link = (page, name) => page.getByRole("link", { name, exact: true });

  test.concurrent("the first page has existing workloads and Ingresses beside Knative Services", async () => {
    await using admin = serveState();
    const { state } = admin;
    state.leader = () => false;
    for (const name of "abcdef") state.addRevision(name, { kind: "Deployment" });
    state.addRevision("db", { kind: "StatefulSet", ...serving("web depends on it") });
    state.addService("web", {}, serving("min-scale is 1"));
    state.addService("mailer", {}, CRASHED);
    const route = routeTo("blog", "blog.test", undefined);
    const problem = { severity: "error", reason: "BackendNotFound", message: "Service default/blog does not exist." };
    state.routeList = [route, routeTo("shop", "shop.test", "Deployment/default/a", { allowSources: ["192.0.2.0/24"] })];
    state.objectList = [{ ...route.source, problems: [problem], listeners: [] }];

    await using page = await open(admin);
    await shows(page, "main", "6 of 9 workloads asleep", "This replica is not the leader.");
    await listed(page, ["blog", "mailer"], "[aria-label=Broken]");
    await shows(page, "[aria-label=Broken]", problem.message, "Create the Service", "ExitCode3", "fix the crash");
    await shows(page, "[aria-label=Awake]", "web depends on it", "min-scale is 1");
    await link(page, "Routes").click();
    await shows(page, "li:first-child", "blog.test", "no backend (500)", problem.message);
    await shows(page, "li:last-child", "shop.test", "Deployment/a", "allow sources 192.0.2.0/24");
    await link(page, "blog").click();
    await shows(page, "main", "Ingress in default", problem.message, "blog.test");
    expect(page.problems).toEqual([]);
  });

  test.concurrent("a service shows its split, settings, load and all of its history", async () => {
    await using admin = serveState();
    const atMs = Date.now();
    admin.state.addService(
      "hello",
      {},
      {
        state: "serving",
        inFlight: 7,
        prediction: { pattern: "requests come about every 15 min", wakeAtMs: atMs },
        dependencies: [{ kind: "StatefulSet", namespace: "default", name: "db" }],
        schedule: ["Mon-Fri 08:00-18:00 UTC"],
        standbyForMs: 600_000,
      },
      {
        decisions: Array.from({ length: 20 }, (_, to) => ({ atMs, from: 0, to, reason: `decision ${to}.` })),
        wakeUps: [{ atMs, cause: { kind: "request", host: "a.test", path: "/", client: "::1", agent: "<img src=x>" } }],
        coldStarts: [coldStart(atMs)],
        samples: [{ atMs, concurrency: 21, requests: 5, queued: 14, ready: 1, desired: 3 }],
      },
    );
    // This is how the release before spelt its links.
    await using page = await open(admin, "#services/KnativeService/default/hello");
    await shows(page, "main", "http://hello.default.localhost:8080", "100%", "7 in flight", "300 ms", "1.25 s");
    await shows(page, "main", "a request for a.test/ from ::1 (<img src=x>)", "decision 0.", "decision 19.");
    await shows(page, ".facts", "db", "Mon-Fri 08:00-18:00 UTC", "for 10m", "every 15 min; waking at ");
    expect(await page.getByRole("img", { name: "Queue: peak 14" }).count()).toBe(1);
    const widthOf = async (selector) => (await page.locator(selector).boundingBox()).width;
    expect((await widthOf("rect.step-3")) / (await widthOf("rect.step-4"))).toBeCloseTo(300 / 1_250, 1);

    expect(await page.title()).toBe("hello · default · Rouse");
    await link(page.getByLabel("Traffic"), "hello-00001").click();
    await shows(page, ".heading", "Revision in default, of hello");
    await eventually(async () => expect(await page.title()).toBe("hello-00001 · default · Rouse"));
    expect(page.problems).toEqual([]);
  });

  test.concurrent("the end of a traceback is in view, and markup in it stays text", async () => {
    await using admin = serveState();
    const last = "<img src=x onerror=alert(1)></script><b>bold</b>";
    const message = ["The program exited:", ...Array.from({ length: 60 }, (_, line) => `frame ${line}`), last];
    admin.state.addService("zebra", { url: "javascript:alert(1)" }, { ...CRASHED, message: message.join("\n") });
    await using page = await open(admin, "#KnativeService/default/zebra");
    await shows(page, "main", last, "javascript:alert(1)");
    const end = await page.locator(".verdict pre:visible").evaluate((output) => ({
      hidden: output.scrollHeight - output.clientHeight,
      inView: output.getBoundingClientRect().bottom < innerHeight,
    }));
    expect(end).toEqual({ hidden: 0, inView: true });
    await page.getByText("51 earlier lines").click();
    await shows(page, ".verdict", "frame 0\n");
    expect(await page.locator("img, [href^=javascript]").count()).toBe(0);
    expect(page.problems).toEqual([]);
  });

  test.concurrent("a real gateway's refused edit is shown with its place, and a crash never as ready", async () => {
    const crash = { command: ["sh", "-c", "exit 3"] };
    const fine = knativeService("fine", { containers: [localApp()], scaling: { "initial-scale": 0 } });
    await using gateway = await serve([knativeService("crash", { containers: [crash] }), fine]);
    await using page = await open({ address: gateway.addressOf("admin") });
    gateway.folder.write(
      "fine.yaml",
      toYaml(fine).replace("containers:", "containerConcurrency: many\n      containers:"),
    );
    await shows(page, "[aria-label=Broken]", "EditNotApplied", "ExitCode3");
    expect(await page.innerText("[aria-label=Broken]")).toMatch(/fine\.yaml:\d+:\d+: .*containerConcurrency/);
    gateway.apply(fine);
    await eventually(async () => expect(await page.innerText("main")).not.toContain("EditNotApplied"));

    await link(page.getByLabel("Broken"), "crash").click();
    const ready = await page.locator(".chart:last-child path.series-0").getAttribute("d");
    expect(new Set(ready.match(/V[\d.]+h/g))).toEqual(new Set(["V100.0h"]));
    const { scaleChanges } = await gateway.admin("/v1/revisions/default/crash-00001/history");
    expect(scaleChanges).toContainEqual({ atMs: expect.any(Number), ready: 0, desired: 1 });
  });

  test.concurrent("more tabs than the browser has connections are all live", async () => {
    await using admin = serveState();
    await using context = await browser.newContext();
    const tabs = await Promise.all(Array.from({ length: 7 }, () => openPage(context)));
    await Promise.all(tabs.map((tab) => tab.goto(`http://${admin.address}/`)));
    await Promise.all(tabs.map((tab) => shows(tab, "main", "No workloads yet")));
    admin.state.addService("hello");
    await Promise.all(tabs.map((tab) => shows(tab, "body", "live", "1 of 1 workload asleep")));
  });

  test.concurrent("a hidden tab does not say live, and catches up when it is shown", async () => {
    await using admin = serveState();
    await using page = await open(admin);
    const setHidden = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    await setHidden(true);
    await shows(page, "output", "paused");
    admin.state.addService("hello");
    await setHidden(false);
    await shows(page, "body", "live", "1 of 1 workload asleep");
  });

  test.concurrent("the link to more of those that are awake leads to them when all stand by", async () => {
    await using admin = serveState();
    for (let index = 10; index < 30; index++) admin.state.addService(`app-${index}`, {}, { state: "standby" });
    await using page = await open(admin);
    await link(page, "12 of 20 awake workloads: see more").click();
    await shows(page, "[aria-label=Workloads]", "app-29");
  });

  test.concurrent("says that it does not know, until the gateway has answered and has loaded", async () => {
    await using admin = serveState();
    admin.state.isReady = false;
    await using page = await openPage(browser);
    const answering = Promise.withResolvers();
    await page.route("**/v1/**", (route) => answering.promise.then(() => route.continue()));
    await page.goto(`http://${admin.address}/#Deployment/default/web`);
    await shows(page, "body", "connecting", "Loading…");
    answering.resolve();
    await shows(page, "body", "not ready", "Not known yet.");
    await link(page, "Overview").click();
    await shows(page, "[aria-label=Broken]", "Not known yet.");
    expect(await page.innerText("main")).not.toMatch(/\d|Nothing|No workloads/);
    admin.state.isReady = true;
    await page.goBack();
    await shows(page, "main", "Rouse scales no workload of this name");
  });

  test.concurrent("says when the gateway is away, and catches up when it is back", async () => {
    await using admin = serveState();
    const { state, port } = admin;
    state.addService("first");
    await using page = await open(admin, "#workloads");
    await listed(page, ["first"]);
    await admin[Symbol.asyncDispose]();
    await shows(page, "body", "gateway unreachable", "This may be out of date", "first");
    state.remove("KnativeService", "first");
    state.remove("Revision", "first-00001");
    state.addService("second");
    await using _restarted = serveState({ state, port });
    await listed(page, ["second"]);
    await shows(page, "output", "live");
  });

  test.concurrent("stops saying live when the gateway falls silent without closing anything", async () => {
    await using admin = serveState();
    await using page = await openPage(browser);
    await page.clock.install();
    await page.goto(`http://${admin.address}/`);
    await shows(page, "output", "live");
    await page.route("**/v1/**", () => {});
    await eventually(async () => {
      await page.clock.fastForward(16_000);
      expect(await page.innerText("output")).toContain("unreachable");
    });
  });

  test.concurrent("focus and selection stay when a service recovers, and a page opens at its top", async () => {
    await using admin = serveState();
    const { state } = admin;
    for (let index = 10; index < 50; index++) state.addService(`app-${index}`);
    const decisions = Array.from({ length: 20 }, () => ({ atMs: 0, from: 0, to: 1, reason: "a request" }));
    const zebra = (changes) => state.addService("zebra", {}, changes, { decisions });
    zebra(CRASHED);
    await using page = await open(admin, "#workloads");
    await link(page, "zebra").focus();
    zebra({});
    await shows(page, "li:last-child", "zebra");
    expect(await focused(page)).toBe("zebra");

    zebra(CRASHED);
    await page.evaluate(() => scrollTo(0, 300));
    await page.keyboard.press("Enter");
    await shows(page, "main", "ExitCode3", "Scale decisions");
    expect(await page.evaluate(() => scrollY)).toBe(0);
    zebra(serving("a request"));
    await shows(page, ".heading", "zebra", "serving");
  });

  test.concurrent("the filter finds one of 1,000 by name, reason or URL, by keyboard alone", async () => {
    await using admin = serveState();
    const { state } = admin;
    for (let index = 0; index < 1_000; index++) state.addService(`app-${String(index).padStart(3, "0")}`);
    state.addService("app-500", { reason: "RevisionFailed", ready: "False" }, CRASHED);
    state.routeList = [routeTo("one", "app-777.default.localhost", "Revision/default/app-777-00001")];
    await using page = await open(admin);
    await shows(page, "main", "999 of 1,000 workloads asleep");
    await page.keyboard.press("/");
    await page.locator("input:focus").waitFor();
    await shows(page, "li:last-child", "app-048");
    await page.getByRole("button", { name: "Next" }).click();
    await shows(page, "li", "app-049");
    expect(await page.locator("li").count()).toBe(50);
    await link(page, "app-080").scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate(() => scrollY);
    expect(scrolled).toBeGreaterThan(0);
    await link(page, "app-080").press("Enter");
    await shows(page, "main", "app-080-00001");
    await page.goBack();
    await shows(page, "main", "Page 2", "app-049");
    await eventually(async () => expect(await page.evaluate(() => scrollY)).toBe(scrolled));

    await page.keyboard.press("/");
    for (const [text, names] of [
      ["ExitCode3", ["app-500"]],
      ["http://app-777.default.localhost:8080/cart?id=1", ["app-777"]],
      ["app-981", ["app-981"]],
    ]) {
      await page.getByLabel("Filter").fill(text);
      await listed(page, names);
    }
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await shows(page, "main", "app-981-00001");
    await page.goBack();
    await listed(page, ["app-981"]);
    expect(await page.getByLabel("Filter").inputValue()).toBe("app-981");
  });

  test.concurrent("on a phone, upright or on its side, nothing is hidden", async () => {
    await using admin = serveState();
    const namespace = "n".repeat(63);
    admin.state.addService("hello", { namespace }, {}, { coldStarts: [coldStart(Date.now())] });
    await using page = await open(admin);
    const isInView = (locator) =>
      locator.evaluate((element) => {
        const { right, bottom, height } = element.getBoundingClientRect();
        return height > 0 && right <= innerWidth && bottom <= innerHeight;
      });
    const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    for (const [width, height] of [
      [390, 844],
      [667, 375],
    ]) {
      await page.setViewportSize({ width, height });
      await link(page, "Workloads").click();
      await page.getByLabel("Filter").waitFor();
      expect([await isInView(link(page, "hello")), await overflow()]).toEqual([true, 0]);
      await link(page, "hello").click();
      const firstByte = page.getByText("1.25 s");
      await firstByte.evaluate((cell) => cell.scrollIntoView({ block: "center" }));
      expect([await isInView(firstByte), await overflow()]).toEqual([true, 0]);
    }
  });

  test.concurrent("asks for the token, and follows the system's theme until told otherwise", async () => {
    await using admin = serveState({ token: "right" });
    await using page = await open(admin, "", { colorScheme: "dark" });
    const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    expect(await isDark()).toBe(true);
    await page.getByRole("button", { name: "Light / dark" }).click();
    for (const [token, outcome] of [
      ["wrong", "That token was refused."],
      ["right", "Nothing is broken."],
    ]) {
      await page.getByLabel("Admin token").fill(token);
      await page.keyboard.press("Enter");
      await shows(page, "body", outcome);
    }
    expect(await isDark()).toBe(false);
  });
});
