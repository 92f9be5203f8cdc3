// The dashboard of an installed gateway, in Chromium, through `rouse dashboard`.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chromiumPath, launchChromium, openPage, shows } from "../admin/support/chromium.ts";
import { startCli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { cleanUp, onCleanUp } from "./support/clean-up.ts";
import { createNamespace, isInstalled, KUBECONFIG } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { appService } from "./support/knative.ts";
import { applyClusterWide, gatewayApiObject } from "./support/routes.ts";
import { dependsOn, ingress, OPT_IN, scaledApp, service, workload } from "./support/workloads.ts";

const SCHEDULE = "Mon-Sun 00:00-24:00 UTC";
const hasGatewayApi = await isInstalled("HTTPRoute");

describe.skipIf(!chromiumPath)("the dashboard on a cluster (needs chromium on the PATH)", () => {
  let team;
  let browser;
  let url;

  beforeAll(async () => {
    team = await createNamespace("dashboard");
    const annotations = { ...dependsOn("db"), "rouse.dev/schedule": SCHEDULE, "rouse.dev/standby": "10m" };
    const shop = await scaledApp("shop", { annotations });
    shop.at(-1).metadata.annotations = { "rouse.dev/allow-sources": "192.0.2.0/24" };
    await team.apply(
      shop,
      await workload("db", { annotations: OPT_IN }),
      service("db"),
      await scaledApp("wiki"),
      await appService("hello", { scaling: { "initial-scale": 0 } }),
      ingress("absent", "absent.test"),
    );
    const gateway = await installGateway({ namespaces: [team] });
    await eventually(async () => expect((await gateway.admin("/healthz")).leader).toBe(true));
    const relay = startCli(["dashboard", "--no-open", "--kubeconfig", KUBECONFIG, "--installation", gateway.home.name]);
    onCleanUp(() => relay.kill());
    url = Buffer.from((await relay.stdout.getReader().read()).value)
      .toString()
      .trim();
    browser = await launchChromium();
    onCleanUp(() => browser.close());
  }, 400_000);
  afterAll(cleanUp);

  async function open(hash = "") {
    const page = await openPage(browser);
    await page.goto(url + hash);
    return page;
  }

  test.concurrent("says what is broken, what is awake and why, and what was saved", async () => {
    await using page = await open();
    await shows(page, "[aria-label=Broken]", "absent", "BackendNotFound");
    await shows(page, "[aria-label=Awake]", `its schedule has ${SCHEDULE}`, "shop depends on it");
    await shows(page, "[aria-label=Saved]", "wiki", "hello");
    await shows(page, "h1", "2 of 4 workloads asleep");

    await page.keyboard.press("/");
    await page.getByLabel("Filter").fill("https://shop.test/cart?id=1");
    await eventually(async () => expect(await page.locator(".title a").allInnerTexts()).toEqual(["shop"]));
    await page.getByRole("link", { name: "shop" }).click();
    await shows(page, ".facts", "Depends on\ndb", SCHEDULE, "for 10m");
    await shows(page, "[aria-label=Routes]", "shop.test", "allow sources 192.0.2.0/24");
    await shows(page, ".charts", "1 ready");
  });

  test.concurrent.skipIf(!hasGatewayApi)("shows listeners and their problems (needs the Gateway API)", async () => {
    await applyClusterWide(gatewayApiObject("GatewayClass", team.name, { controllerName: "rouse.dev/gateway" }));
    const listeners = [
      { name: "plain", port: 80, protocol: "HTTP" },
      { name: "secure", port: 443, protocol: "HTTPS", tls: { certificateRefs: [{ name: "lost" }] } },
    ];
    await team.apply(
      gatewayApiObject("Gateway", "edge", { gatewayClassName: team.name, listeners }),
      gatewayApiObject("HTTPRoute", "stray", { parentRefs: [{ name: "edge", sectionName: "other" }] }),
    );
    await using page = await open("#gateways");
    await shows(page, "tbody tr:first-child", "plain", "HTTP 80", "listening");
    await shows(page, "main", "Listener secure: ", `Secret ${team.name}/lost`, "Put a current chain");
    await page.getByRole("link", { name: "Problems" }).click();
    await shows(page, "[aria-label=Errors]", "InvalidCertificateRef", "stray", "NoMatchingParent");
  });
});
