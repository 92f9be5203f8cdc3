// The ways in docs/reference/gitops.md by which an existing installation comes to today's chart.
// Both own the CRDs, so they run in turn.
import { afterAll, afterEach, describe, expect, test } from "bun:test";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, kubectl } from "../support/cluster.ts";
import { gatewayIn } from "../support/gateway.ts";
import { gatewayImage } from "../support/images.ts";
import { hasReleasedCommit, RELEASED_COMMIT } from "../support/release.ts";
import { ROOT, ROUSE, run } from "../support/shell.ts";

const CHART = join(ROOT, "chart");
/** For the steps that are only about objects, and need no pod. */
const NO_IMAGE = "absent.invalid/rouse:1";
const TOKEN = "ROUSE_ADMIN_TOKEN";
const hasRelease = await hasReleasedCommit();

const containerOf = async (home) => (await home.get("Deployment", "rouse")).spec.template.spec.containers[0];
const crds = (field) =>
  kubectl(["get", "crds", "--show-managed-fields", "-o", `jsonpath={.items[*].metadata.${field}}`]);

async function releasedChart() {
  const folder = await mkdtemp(join(process.env.TEST_SCRATCH, "released-"));
  await run(["git", "archive", `--output=${folder}/chart.tar`, RELEASED_COMMIT, "chart"]);
  await run(["tar", "-xf", `${folder}/chart.tar`, "-C", folder]);
  return join(folder, "chart");
}

async function expectChangesByHand(home) {
  const tokens = (await containerOf(home)).env.filter(({ name }) => name === TOKEN);
  expect(tokens).toEqual([{ name: TOKEN, valueFrom: { secretKeyRef: { name: "admin", key: TOKEN } } }]);
  expect((await home.get("Service", "rouse")).spec.externalTrafficPolicy).toBe("Local");
}

afterAll(cleanUp);

describe.skipIf(!Bun.which("helm"))("with Helm 4 on the PATH", () => {
  afterEach(() => kubectl(["delete", "crds,ingressclasses", "--all"]));

  test.skipIf(!hasRelease)("with the release in git history, its chart is upgraded and rolled back", async () => {
    const home = await createNamespace("released");
    const values = `--set=image=${NO_IMAGE},replicas=1,domain=kept.test`;
    await home.helm("install", "rouse", await releasedChart(), values);
    // The release's manual told operators to make these two changes by hand.
    await home.kubectl("create", "secret", "generic", "admin", `--from-literal=${TOKEN}=by-hand`);
    await home.kubectl("set", "env", "deployment/rouse", "--from=secret/admin");
    await home.patch("Service", "rouse", { spec: { externalTrafficPolicy: "Local" } });
    const identities = async () => [await crds("uid"), (await home.get("Service", "rouse")).metadata.uid];
    const [before, released] = [await identities(), await containerOf(home)];

    await home.helm("upgrade", "rouse", CHART, values);
    expect((await containerOf(home)).args).toEqual(released.args);
    await home.helm("rollback", "rouse", "1");
    expect(await containerOf(home)).toEqual(released);

    // This renders today's templates with the released defaults, which lack every newer value.
    await home.helm("upgrade", "rouse", CHART, "--reuse-values", `--set=image=${await gatewayImage()}`, "--wait");
    expect((await containerOf(home)).args).toEqual(released.args);
    expect(await identities()).toEqual(before);
    const [{ pod }] = await (await gatewayIn(home)).replicas();
    expect(await home.kubectl("logs", pod.metadata.name)).not.toMatch(/forbidden/i);
    await expectChangesByHand(home);

    const asValues = `adminToken.secretName=admin,adminToken.key=${TOKEN},service.externalTrafficPolicy=Local`;
    await home.helm("upgrade", "rouse", CHART, values, `--set=${asValues}`);
    await expectChangesByHand(home);
    await home.helm("uninstall", "rouse", "--no-hooks");
  });

  test("what kubectl installed is adopted with no rollout, and later upgrades meet no conflict", async () => {
    const home = await createNamespace("adopted");
    const yaml = await run([...ROUSE, "install", "--image", NO_IMAGE, "--namespace", home.name, "--allow-host-access"]);
    await kubectl(["apply", "-f", "-"], yaml);
    await home.kubectl("set", "env", "deployment/rouse", "ADDED=by-hand");
    const { spec } = await home.get("Deployment", "rouse");

    await kubectl(["apply", "--server-side", "--field-manager=helm", "--force-conflicts", "-f", "-"], yaml);
    await home.helm("install", "rouse", CHART, "--take-ownership", `--set=image=${NO_IMAGE},allowHostAccess=true`);
    expect((await home.get("Deployment", "rouse")).spec).toEqual(spec);
    expect(await crds("annotations.meta\\.helm\\.sh/release-namespace")).toBe(Array(5).fill(home.name).join(" "));
    expect(await crds("managedFields[*].manager")).not.toContain("kubectl");

    await home.helm("upgrade", "rouse", CHART, "--set=image=absent.invalid/rouse:2");
    const { image, args, env } = await containerOf(home);
    expect(image).toBe("absent.invalid/rouse:2");
    expect(args).not.toContain("--allow-host-access");
    expect(env).toContainEqual({ name: "ADDED", value: "by-hand" });
  });
});
