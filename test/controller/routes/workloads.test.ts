import { describe, expect, test } from "bun:test";
import { World } from "../knative/support.ts";
import { deployment, object, plan, service } from "./support.ts";

const OPT_IN = { "rouse.dev/scale": "true" };
const ROUTED_TO = { revisionStatus: () => ({}) };
const ingress = (port = 80, metadata = {}) =>
  object(
    "Ingress",
    "web",
    { ingressClassName: "rouse", defaultBackend: { service: { name: "web", port: { number: port } } } },
    metadata,
  );
const kindsAndNames = ({ revisions }) => [...new Set(revisions.map(({ ref }) => `${ref.kind} ${ref.name}`))];

describe("a StatefulSet that loses its volumes when scaled down", () => {
  function statefulSet(policy, { annotations = OPT_IN, ...options } = {}) {
    const { spec, ...rest } = deployment("web", annotations, options);
    return { ...rest, kind: "StatefulSet", spec: { ...spec, persistentVolumeClaimRetentionPolicy: policy } };
  }
  const DELETE = { whenScaled: "Delete", whenDeleted: "Retain" };

  test("is only routed, and keeps its limits on requests", () => {
    const annotations = { ...OPT_IN, "rouse.dev/container-concurrency": "2", "rouse.dev/timeout": "9s" };
    const { revisions } = plan(ingress(), [service("web"), statefulSet(DELETE, { annotations, replicas: 3 })]);
    expect(revisions).toMatchObject([
      { workload: { kind: "Service" }, containerConcurrency: 2, timeouts: { requestMs: 9_000 } },
    ]);
  });

  test("is told why, and not that it has no route", () => {
    const { notices, writes } = plan(statefulSet(DELETE));
    expect(notices).toMatchObject([
      { type: "Warning", reason: "VolumesAtRisk", message: expect.stringContaining("whenScaled") },
    ]);
    expect(writes).toEqual([]);
  });

  test.each([
    [{}, 1],
    [{ "autoscaling.knative.dev/min-scale": "3" }, 3],
  ])("at zero with %j can be woken, to no more than %d", (more, maxScale) => {
    const asleep = statefulSet(DELETE, { annotations: { ...OPT_IN, ...more }, replicas: 0 });
    expect(plan(ingress(), [service("web"), asleep]).revisions).toMatchObject([
      { workload: { kind: "StatefulSet" }, scaling: { maxScale } },
    ]);
    expect(plan(asleep, [], ROUTED_TO).reasons).toEqual(["VolumesAtRisk"]);
  });

  test("is no concern of one that did not opt in, or that loses them only when it is deleted", () => {
    expect(plan(statefulSet(DELETE, { annotations: {} })).reasons).toEqual([]);
    const retains = statefulSet({ whenScaled: "Retain", whenDeleted: "Delete" });
    expect(kindsAndNames(plan(ingress(), [service("web"), retains]))).toEqual(["StatefulSet web"]);
    expect(plan(retains, [], ROUTED_TO).reasons).toEqual([]);
  });
});

describe("a Service that selects a server and a worker", () => {
  const HTTP = { containers: [{ ports: [{ name: "http", containerPort: 8080 }] }] };
  const SIDECAR = { containers: [{}], initContainers: [{ ...HTTP.containers[0], restartPolicy: "Always" }] };
  const UDP = { containers: [{ ports: [{ name: "http", containerPort: 8080, protocol: "UDP" }] }] };
  const METRICS = { containers: [{ ports: [{ name: "metrics", containerPort: 9090 }] }] };
  const NONE = { containers: [{}] };
  function selected(name, annotations, pod) {
    const workload = deployment(name, annotations, { labels: { app: "web" } });
    workload.spec.template.spec = pod;
    return workload;
  }
  const ports = ["http", "metrics", 8080].map((targetPort, index) => ({
    name: `p${index}`,
    port: 80 + index,
    targetPort,
  }));

  test.each([
    ["only the server has the named port", 80, [OPT_IN, HTTP], [{}, NONE], "Deployment server", []],
    ["a sidecar has it", 80, [OPT_IN, SIDECAR], [{}, NONE], "Deployment server", []],
    ["the worker has that name for UDP", 80, [OPT_IN, HTTP], [{}, UDP], "Deployment server", []],
    ["each has its own port", 81, [OPT_IN, HTTP], [OPT_IN, METRICS], "Deployment worker", []],
    ["only the worker opted in", 80, [{}, HTTP], [OPT_IN, NONE], "Service web", []],
    ["both have it", 80, [OPT_IN, HTTP], [{}, HTTP], "Service web", ["SeveralWorkloads"]],
    ["the port is a number, which every pod gets", 82, [OPT_IN, HTTP], [{}, NONE], "Service web", ["SeveralWorkloads"]],
  ])("when %s", (_, port, server, worker, want, reasons) => {
    const others = [service("web", { ports }), selected("server", ...server), selected("worker", ...worker)];
    const result = plan(ingress(port), others);
    expect([kindsAndNames(result), result.reasons]).toEqual([[want], reasons]);
  });

  test.each([
    [80, /port 80, so none is scaled.*keep the port name http to one of them/],
    [82, /port 82, so none is scaled.*make targetPort a name that only one of them has/],
  ])("the Warning for port %d says how to tell them apart", (port, message) => {
    const others = [service("web", { ports }), selected("server", OPT_IN, HTTP), selected("worker", {}, HTTP)];
    expect(plan(ingress(port), others).notices[0].message).toMatch(message);
  });
});

describe("a setting that has no effect where it stands is reported", () => {
  const TIMEOUT = { "rouse.dev/timeout": "5s" };
  function withTemplate(annotations, metadata) {
    const workload = deployment("web", annotations);
    Object.assign(workload.spec.template.metadata, metadata);
    return workload;
  }
  function labelled(workload, labels, fieldOwners) {
    return { ...workload, metadata: { ...workload.metadata, labels, fieldOwners } };
  }
  const REVISION = { "serving.knative.dev/revision": "web" };
  const madeBy = (manager) => [{ manager, ownsSpec: true }];
  const gatewayClass = object("GatewayClass", "ours", { controllerName: "rouse.dev/gateway" });

  test.each([
    ["a workload that did not opt in", deployment("web", TIMEOUT), "rouse.dev/timeout"],
    ["one that opted out", deployment("web", { ...TIMEOUT, "rouse.dev/scale": "false" }), "rouse.dev/timeout"],
    ["an old spelling", deployment("web", { "autoscaling.knative.dev/minScale": "1" }), "minScale"],
    ["a deadline", deployment("web", { "serving.knative.dev/progress-deadline": "9s" }), "progress-deadline"],
    ["a mistyped opt-in", deployment("web", { "rouse.dev/scael": "true" }), "rouse.dev/scael"],
    ["an opt-in as a label", labelled(deployment("web"), OPT_IN), "rouse.dev/scale"],
    ["a pod template", withTemplate({}, { annotations: TIMEOUT }), "rouse.dev/timeout"],
    ["the template of one that opted in", withTemplate(OPT_IN, { annotations: TIMEOUT }), "rouse.dev/timeout"],
    ["an unknown one there", withTemplate(OPT_IN, { annotations: { "rouse.dev/idle": "1" } }), "rouse.dev/idle"],
    [
      "an initial scale",
      deployment("web", { ...OPT_IN, "autoscaling.knative.dev/initial-scale": "2" }),
      "initial-scale",
    ],
    ["a revision's Deployment", labelled(deployment("web", TIMEOUT), REVISION, madeBy("rouse")), "rouse.dev/timeout"],
    ["a Service", service("web", {}, { annotations: TIMEOUT }), "rouse.dev/timeout"],
    ["an Ingress's label", ingress(80, { labels: { "rouse.dev/https-redirect": "true" } }), "https-redirect"],
    [
      "a Gateway",
      object("Gateway", "web", { gatewayClassName: "ours" }, { annotations: TIMEOUT }),
      "rouse.dev/timeout",
    ],
  ])("%s", (_, subject, name) => {
    const others = subject.kind === "Service" ? [] : [service("web"), gatewayClass];
    expect(plan(subject, others, ROUTED_TO).notices).toMatchObject([
      { about: { kind: subject.kind }, reason: "SettingIgnored", message: expect.stringContaining(name) },
    ]);
  });

  test("a Service's is reported on a DomainMapping, and an edit of a Revision on that Revision", async () => {
    const world = await World.start();
    await world.apply("Service", "web", { ports: [{ port: 80 }] }, { annotations: TIMEOUT });
    await world.apply("DomainMapping", "web.test", { ref: { apiVersion: "v1", kind: "Service", name: "web" } });
    await world.release("app:1");
    const metadata = { annotations: TIMEOUT, fieldOwners: [{ manager: "kubectl-annotate" }] };
    await world.edit("patch", "Revision", "hello-00001", { patch: { metadata } });
    const ignored = world.notices.filter(({ reason }) => reason === "SettingIgnored");
    expect(ignored.map(({ about }) => about.kind)).toEqual(["DomainMapping", "Revision"]);
  });

  test("a Service's is reported on its route too", () => {
    const others = [service("web", {}, { annotations: TIMEOUT }), deployment("web", OPT_IN)];
    expect(plan(ingress(), others).reasons).toEqual(["SettingIgnored"]);
  });

  test.each([
    ["a plain opt-out", deployment("web", { "rouse.dev/scale": "false" })],
    ["a label of the user's own", labelled(deployment("web"), { "rouse.dev/team": "a" })],
    [
      "what Knative itself copies to a Deployment",
      labelled(deployment("web", TIMEOUT), REVISION, madeBy("controller")),
    ],
    [
      "what Knative itself copies to a Revision's Service",
      labelled(service("web", {}, { annotations: { "autoscaling.knative.dev/class": "kpa" } }), REVISION),
    ],
    [
      "what a Route hands down to its Service",
      service(
        "web",
        {},
        {
          annotations: { "rouse.dev/rollback": "true" },
          ownerReferences: [{ apiVersion: "serving.knative.dev/v1", kind: "Route", name: "web", controller: true }],
        },
      ),
    ],
  ])("but not %s", (_, subject) => expect(plan(subject).reasons).toEqual([]));
});
