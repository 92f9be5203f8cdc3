import { afterAll, expect, test } from "bun:test";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { cleanUp, onCleanUp } from "./support/clean-up.ts";
import { createNamespace, isReady, KUBECONFIG, kubectl } from "./support/cluster.ts";
import { startGateway } from "./support/gateway.ts";
import { appService, LIMIT_MS, podsOf, untilPods, untilReady } from "./support/knative.ts";
import { reachesReplicas } from "./support/routes.ts";
import { ROOT } from "./support/shell.ts";
import { dependsOn, OPT_IN, scaledApp, service, workload } from "./support/workloads.ts";

afterAll(cleanUp);

const UNTIL = "rouse.dev/awake-until";
const BROKEN = { CRASH_AFTER_MS: 0, EXIT_CODE: 7 };

const team = await createNamespace("wake-command");
const gateway = await startGateway({ namespaces: [team] });
const folder = await mkdtemp(join(tmpdir(), "rouse-wake-"));
onCleanUp(() => rm(folder, { recursive: true }));

/** The kubeconfig of a new service account that has this Role, if any, and whose context names the namespace. */
async function userWith(name, role) {
  await team.kubectl("create", "serviceaccount", name);
  if (role) {
    await team.apply({ ...role, metadata: { name } });
    await team.kubectl("create", "rolebinding", name, `--role=${name}`, `--serviceaccount=${team.name}:${name}`);
  }
  const { clusters } = JSON.parse(await kubectl(["config", "view", "--flatten", "--minify", "-o", "json"]));
  const users = [{ name, user: { token: (await team.kubectl("create", "token", name)).trim() } }];
  const contexts = [{ name, context: { cluster: clusters[0].name, user: name, namespace: team.name } }];
  const file = join(folder, name);
  await Bun.write(file, JSON.stringify({ clusters, users, contexts, "current-context": name }));
  return file;
}

const manual = await Bun.file(join(ROOT, "docs/reference/schedules.md")).text();
const ROLE = Bun.YAML.parse(/```yaml\n(apiVersion: rbac[^`]+)```/.exec(manual)[1]);
const pipeline = await userWith("pipeline", ROLE);

/** As a user who has only the Role in the manual. */
async function wake(...args) {
  const result = await cli(["wake", "--timeout=150s", ...args], { KUBECONFIG: pipeline });
  if (process.env.SHOW_GATEWAY_OUTPUT) console.log(args.join(" "), result);
  return result;
}
const PASSED = { code: 0, stderr: "", stdout: expect.stringMatching(/ is ready\n$/) };
const failure = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });
const untilOf = async (kind, name) => (await team.get(kind, name)).metadata.annotations[UNTIL];

test.concurrent.each(["Deployment", "StatefulSet"])(
  "each release to a %s is judged by its own pods, whatever the one before did",
  async (kind) => {
    const name = kind.toLowerCase();
    await team.apply(await scaledApp(name, { kind, env: { NAME: "first" } }));
    const release = async (env) => {
      const { template } = (await workload(name, { kind, env })).spec;
      await team.patch(kind, name, { spec: { template } });
      return wake(name, "--wait");
    };
    expect(await wake(name, "--wait")).toMatchObject(PASSED);
    expect((await team.pods(`app=${name}`)).map(isReady)).toEqual([true]);

    // The first release still serves, and this one has no readiness probe for Kubernetes to go by.
    expect(await release({ CRASH_AFTER_MS: 500, EXIT_CODE: 7 })).toMatchObject(
      failure(/failed to start: ExitCode7: Pod \S+ crashed. Container failed with: \S/),
    );
    expect(await release({ NAME: "fixed", START_DELAY_MS: 6_000 })).toMatchObject(PASSED);
    const [pod, ...others] = await team.pods(`app=${name}`);
    expect(others).toEqual([]);
    expect(await (await fetch(`http://${pod.status.podIP}:8080`)).json()).toMatchObject({ name: "fixed" });
  },
);

test.concurrent("it makes no rollout, never shortens the time, and the workload sleeps once that is removed", async () => {
  await team.apply(await scaledApp("plain"));
  expect(await wake("deploy/plain", "--for=2h")).toMatchObject({ code: 0, stderr: "" });
  const until = await untilOf("Deployment", "plain");
  expect(Date.parse(until) - Date.now()).toBeWithin(6_600_000, 7_202_000);
  await team.kubectl("delete", "events", "--field-selector=involvedObject.name=plain");
  expect(await wake("plain", "--for=1m")).toMatchObject({ code: 0, stderr: "" });
  expect(Date.parse(await untilOf("Deployment", "plain"))).toBe(Date.parse(until) + 1_000);
  await reachesReplicas(team, "plain", 1);
  expect(await team.list("ReplicaSet", "app=plain")).toHaveLength(1);
  await team.kubectl("annotate", "deployment", "plain", `${UNTIL}-`);
  await reachesReplicas(team, "plain", 0);
});

test.concurrent("a start that outlasts --for is seen through", async () => {
  await team.apply(await scaledApp("slow", { env: { START_DELAY_MS: 15_000 } }));
  expect(await wake("slow", "--wait", "--for=1s")).toMatchObject(PASSED);
  expect(await team.replicas("slow")).toBe(1);
});

test.concurrent("a paused rollout does not pass on the template before it", async () => {
  await team.apply(await scaledApp("paused"));
  expect(await wake("paused", "--wait")).toMatchObject(PASSED);
  const { template } = (await workload("paused", { env: BROKEN })).spec;
  await team.patch("Deployment", "paused", { spec: { paused: true, template } });
  const result = await wake("paused", "--wait", "--timeout=8s");
  expect(result).toMatchObject(failure(/still has an earlier template; the rollout is paused/));
});

const DEADLINE = { "serving.knative.dev/progress-deadline": "15s" };

test.concurrent.each([
  ["image", { container: { image: "dev.local/absent:1", imagePullPolicy: "Never" } }, [], /ErrImageNeverPull/],
  ["nowhere", { pod: { nodeSelector: { no: "node" } }, annotations: DEADLINE }, [], /failed to start: .*Unschedulable/],
  ["deaf", { env: { PORT: 9_999 }, annotations: DEADLINE }, [], /failed to start: ProgressDeadlineExceeded/],
  ["late", { pod: { nodeSelector: { no: "node" } } }, ["--timeout=15s"], /not ready within 15s: .*Unschedulable/],
])("the start of %s fails with its reason", async (name, options, flags, reason) => {
  await team.apply(await scaledApp(name, options));
  expect(await wake(name, "--wait", ...flags)).toMatchObject(failure(reason));
});

test.concurrent("a Knative Service wakes with no new revision, and each release is judged by its own", async () => {
  await team.apply(await appService("hello"));
  await untilReady(team, "KnativeService", "hello");
  await untilPods(team, "hello-00001", 0);
  expect(await wake("hello", "--wait")).toMatchObject(PASSED);
  expect(await podsOf(team, "hello-00001")).toHaveLength(1);
  expect(await team.list("Revision", "serving.knative.dev/service=hello")).toHaveLength(1);

  const release = async (options) => {
    await team.apply(await appService("hello", options));
    return wake("ksvc/hello", "--wait");
  };
  expect(await release({ env: BROKEN })).toMatchObject(failure(/failed to start: ExitCode7/));
  // This one is Ready, and gets the traffic, without ever having run.
  expect(await release({ env: BROKEN, scaling: { "initial-scale": 0 } })).toMatchObject(failure(/ExitCode7/));
  expect(await release({ env: { START_DELAY_MS: 3_000 } })).toMatchObject(PASSED);
  expect((await team.get("KnativeService", "hello")).status.traffic).toMatchObject([{ revisionName: "hello-00004" }]);
}, 400_000);

test.concurrent(
  "a schedule on a Knative Service keeps its instances, with no new revision",
  async () => {
    await team.apply(await appService("office", { scaling: { "initial-scale": 0 } }));
    await untilReady(team, "KnativeService", "office");
    await team.kubectl(
      "annotate",
      "ksvc",
      "office",
      "rouse.dev/schedule=Mon 8-9 UTC; Mon-Sun 00:00-24:00 Asia/Tokyo =2",
    );
    await untilPods(team, "office-00001", 2);
    await eventually(async () =>
      expect((await team.events("office")).map(({ reason }) => reason)).toContain("InvalidValue"),
    );
    await team.kubectl("annotate", "ksvc", "office", "rouse.dev/schedule-");
    await untilPods(team, "office-00001", 0);
  },
  2 * LIMIT_MS,
);

test.concurrent("it waits for dependencies, and not for exits that they excuse", async () => {
  // None of these has a readiness probe, so only the gateway can tell that the store is still starting.
  const env = { START_DELAY_MS: 12_000 };
  await team.apply(await workload("store", { kind: "StatefulSet", annotations: OPT_IN, env }), service("store"));
  const { clusterIP } = (await team.get("Service", "store")).spec;
  // Only a refusal ends it. A timeout says nothing about the store: the node may be busy, or the Service not yet routed.
  const script = `
    const ask = () => fetch("http://${clusterIP}", { signal: AbortSignal.timeout(2_000) })
      .catch((error) => (error.name === "TimeoutError" ? ask() : Promise.reject(error)));
    await ask();
    await import("/app.ts")`;
  const annotations = { ...OPT_IN, ...dependsOn("sts/store, shop") };
  await team.apply(
    await workload("api", { annotations, container: { command: ["/bun", "-e", script] } }),
    await scaledApp("shop", { annotations: dependsOn("api, absent") }),
  );
  const warned = expect.stringMatching(/^warning: not following the dependency absent: .*\n$/);
  expect(await wake("shop", "--wait")).toMatchObject({ ...PASSED, stderr: warned });
  expect((await team.pods("app=api")).map(isReady)).toEqual([true]);
  expect(gateway.lines).toContainEqual(expect.stringMatching(/"api-.*exited before its dependencies were ready/));
});

test.concurrent.each([
  ["deployment", (name, options) => scaledApp(name, options)],
  ["ksvc", (name, options) => appService(name, options)],
])("a %s fails in the name of a dependency that does, and passes once that is fixed", async (kind, make) => {
  const [app, db] = [`${kind}-app`, `${kind}-db`];
  // It has no Service, so without a probe it would pass for ready while a busy node is slow to run it to its crash.
  const container = { readinessProbe: { tcpSocket: { port: 8_080 }, periodSeconds: 1 } };
  await team.apply(await workload(db, { annotations: OPT_IN, env: BROKEN, container }));
  await team.apply(await make(app, { annotations: dependsOn(db) }));
  expect(await wake(app, "--wait")).toMatchObject(
    failure(`DependencyFailed: .*deployment/${db} failed with ExitCode7`),
  );
  const { template } = (await workload(db, { env: { START_DELAY_MS: 3_000 }, container })).spec;
  await team.patch("Deployment", db, { spec: { template } });
  expect(await wake(app, "--wait")).toMatchObject(PASSED);
});

test.concurrent("a release of a dependency that never listens fails, though the app is awake", async () => {
  await team.apply(
    await workload("queue", { annotations: { ...OPT_IN, ...DEADLINE } }),
    service("queue"),
    await scaledApp("sender", { annotations: dependsOn("queue") }),
  );
  expect(await wake("sender", "--wait")).toMatchObject(PASSED);
  await team.kubectl("set", "env", "deployment/queue", "PORT=9999");
  expect(await wake("sender", "--wait")).toMatchObject({
    ...failure(/DependencyFailed: .*deployment\/queue failed with ProbeFailed/),
    // A command that starts slowly finds the dependency failed already, and never says that it is not ready.
    stdout: expect.stringMatching(/waiting: its dependency deployment\/queue .*Service queue refuses/),
  });
});

test.concurrent.each([
  ["pods", [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }], "150s", /failed to start: ExitCode7/],
  ["status", [], "8s", /not ready within 8s: its status has replicas/],
])("a user who may read only %s is warned once, and it goes by that", async (name, more, timeout, reason) => {
  const user = await userWith(name, { ...ROLE, rules: [...ROLE.rules.slice(0, 2), ...more] });
  const as = (...args) => wake(...args, "--wait", "--kubeconfig", user);
  const warned = { ...PASSED, stderr: expect.stringMatching(/^warning: you may not list Events.*\n$/) };
  await team.apply(await scaledApp(name), await appService(`${name}-ksvc`));
  expect(await as(name)).toMatchObject(warned);
  expect((await team.pods(`app=${name}`)).map(isReady)).toEqual([true]);
  await untilReady(team, "KnativeService", `${name}-ksvc`);
  expect(await as(`${name}-ksvc`)).toMatchObject(warned);
  const container = { readinessProbe: { tcpSocket: { port: 9_999 } } };
  const { template } = (await workload(name, { env: BROKEN, container })).spec;
  await team.patch("Deployment", name, { spec: { template } });
  expect(await as(name, `--timeout=${timeout}`)).toMatchObject(failure(reason));
});

test.concurrent("a crash after its dependencies are up is its own failure", async () => {
  await team.apply(
    await workload("cache", { annotations: OPT_IN }),
    await scaledApp("faulty", { annotations: dependsOn("cache"), env: BROKEN }),
  );
  expect(await wake("faulty", "--wait")).toMatchObject(failure(/faulty failed to start: ExitCode7/));
});

test.concurrent("a name that cannot be woken is refused with the reason", async () => {
  await team.apply(
    await workload("bystander"),
    await workload("twin", { annotations: OPT_IN }),
    await workload("twin", { kind: "StatefulSet", annotations: OPT_IN }),
  );
  expect(await wake("nobody")).toMatchObject(failure(/has no Knative Service, Deployment or StatefulSet named nobody/));
  expect(await wake("bystander")).toMatchObject(failure(/deployment\/bystander has not opted in/));
  expect(await wake("twin")).toMatchObject(failure(/ambiguous; write deployment\/twin or statefulset\/twin/));
  expect(await wake("sts/twin")).toMatchObject(failure(/no gateway is acting on statefulset\/twin. NoRoute/));
});

test.concurrent("RBAC decides who may wake what", async () => {
  await team.apply(await scaledApp("guarded"));
  const rules = (verbs) => ({ ...ROLE, rules: [{ apiGroups: ["apps"], resources: ["deployments"], verbs }] });
  const as = async (name, role) => cli(["wake", "guarded", "--kubeconfig", await userWith(name, role)]);
  expect(await as("stranger")).toMatchObject(failure(/you may not read .* is forbidden/));
  expect(await as("reader", rules(["get"]))).toMatchObject(failure(/cannot patch resource "deployments"/));
  expect(await untilOf("Deployment", "guarded")).toBeUndefined();
  expect(await as("patcher", rules(["get", "patch"]))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("may not list Events"),
  });
  await reachesReplicas(team, "guarded", 1);
});

test.concurrent("in a namespace that no gateway serves, it says so", async () => {
  const alone = await createNamespace("unserved");
  await alone.apply(await scaledApp("web"), await appService("hello"));
  for (const name of ["web", "hello"]) {
    const result = await cli(["wake", name, "--wait", "--timeout=2s", "-n", alone.name], { KUBECONFIG });
    expect(result).toMatchObject(failure(/no gateway is acting on .* Check that Rouse is running/));
  }
});
