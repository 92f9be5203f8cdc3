import { expect, mock, test } from "bun:test";
import { FRONTS, KNATIVE } from "../../src/model/installations.ts";
import { workloadDigest } from "../../src/platform/kubernetes/installations/precedence.ts";
import { Cluster, EVERYTHING, twoInstallations, workload } from "./support.ts";

const [web, api] = [workload("web"), workload("api")];
const ANNOTATION = "rouse.dev/installation";
const SCALES = { installation: "public", scales: true, known: true };
const knative = (tracker) => tracker.serving(KNATIVE, "team");
const renewFor = (cluster, seconds, ...trackers) => {
  for (let passed = 0; passed < seconds; passed += 2) cluster.renew(...trackers);
};

test("the older scales what both use, and each has to itself what only it uses", () => {
  const { first, second } = twoInstallations({ uses: [web] }, { uses: [web, api] });
  expect(second.using(web)).toEqual(SCALES);
  expect(first.using(web)).toEqual({ installation: "private", scales: false, known: true });
  expect([second.using(api), first.using(workload("other")), second.using({ ...web, kind: "StatefulSet" })]).toEqual(
    Array(3).fill(undefined),
  );
});

test("the older serves what has no class, unless it does not want to", () => {
  const { first, second } = twoInstallations({ serves: [FRONTS] });
  expect([first.serving(FRONTS, "team"), second.serving(FRONTS, "team")]).toEqual([undefined, "public"]);
  expect([knative(first), knative(second)]).toEqual(["private", undefined]);
});

test("only common namespaces are contested, and only their workloads are listed", () => {
  const elsewhere = workload("web", "other");
  const { cluster, first, second } = twoInstallations({ uses: [web, elsewhere] }, { namespaces: ["team"] });
  expect([knative(second), first.using(elsewhere)]).toEqual(["public", undefined]);
  expect(JSON.parse(cluster.leases.get("public").metadata.annotations[ANNOTATION])).toMatchObject({
    listed: ["team"],
    workloads: workloadDigest("Deployment/team/web"),
  });
});

test("with no common namespace, workloads are not even counted, and nothing is planned again", () => {
  const cluster = new Cluster();
  const first = cluster.install("public", { namespaces: ["team"] });
  first.changed = () => expect.unreachable();
  const second = cluster.install("private", { namespaces: ["other"] });
  expect([knative(first), second.serving(KNATIVE, "other")]).toEqual([undefined, undefined]);
  const written = JSON.parse(first.describe(() => expect.unreachable())[ANNOTATION]);
  expect(written).toEqual({ sinceMs: expect.any(Number), namespaces: ["team"], serves: EVERYTHING });
});

test("a newcomer scales nothing until the older one has listed its workloads", () => {
  const cluster = new Cluster();
  const first = cluster.install("public", { uses: [web] });
  const second = cluster.start("private", { uses: [api] });
  expect([second.using(api), knative(second)]).toEqual([{ ...SCALES, known: false }, "public"]);
  cluster.renew(second, first);
  expect([second.using(api), second.using(web)]).toEqual([undefined, SCALES]);
});

test("one that never lists its workloads, as with the roles of an earlier release, is reported once", () => {
  const { cluster, first, second } = twoInstallations();
  second.stalled = mock();
  renewFor(cluster, 60, first, second);
  expect(second.stalled).not.toHaveBeenCalled();
  first.roleChanged("private-gateway", false);
  renewFor(cluster, 120, first, second);
  expect(second.stalled.mock.calls).toEqual([[["public"]]]);
});

test("two that begin in the same second agree on which is first", () => {
  const cluster = new Cluster();
  const [one, other] = [cluster.start("public"), cluster.start("private")];
  cluster.renew(one, other);
  expect([knative(one), knative(other)]).toEqual(["private", undefined]);
});

test("a change of use concerns only that workload, and a mere renewal nothing", () => {
  const { cluster, first, second } = twoInstallations({ uses: [web] });
  const affected = [];
  second.changed = (affects) => affected.push(["web", "api"].filter((name) => affects(`Deployment/team/${name}`)));
  cluster.renew(first, second);
  first.uses = [web, api];
  cluster.renew(first, second);
  expect(affected).toEqual([["api"]]);
});

test("one that is down for a minute yields the scaling but keeps its Knative objects, and gets its place back", () => {
  const { cluster, first, second } = twoInstallations({ uses: [web] }, { uses: [web] });
  renewFor(cluster, 56, second);
  expect(second.using(web)).toEqual(SCALES);
  renewFor(cluster, 4, second);
  expect([second.using(web), knative(second)]).toEqual([{ ...SCALES, scales: false }, "public"]);
  expect(cluster.start("private").using(web)).toEqual({ ...SCALES, scales: false });
  cluster.renew(first);
  expect(cluster.trackers.at(-1).using(web)).toEqual(SCALES);
});

test("one that was down before the other came does not keep it from scaling", () => {
  const cluster = new Cluster();
  cluster.install("public", { uses: [web] });
  cluster.wallMs += 3_600_000;
  expect(cluster.start("private").using(web)).toBeUndefined();
});

test("an hour without the API server makes nobody seem down", () => {
  const { cluster, second } = twoInstallations({ uses: [web] });
  cluster.wallMs += 3_600_000;
  cluster.renew(second);
  expect(second.using(web)).toEqual(SCALES);
});

test("nor does a burst of early renewals", () => {
  const { cluster, second } = twoInstallations({ uses: [web] });
  for (let count = 0; count < 100; count++)
    cluster.write(
      "private",
      second.describe(() => []),
    );
  expect(second.using(web)).toEqual(SCALES);
});

test("a Lease that is deleted and made again changes nothing, and one that stays away is forgotten", () => {
  const { cluster, first, second } = twoInstallations();
  cluster.deleteLease("public");
  cluster.renew(second);
  expect(knative(second)).toBe("public");
  renewFor(cluster, 20, first, second);
  expect([knative(first), knative(second)]).toEqual([undefined, "public"]);
  cluster.deleteLease("public");
  renewFor(cluster, 10, second);
  expect(knative(second)).toBeUndefined();
});

test("a Lease without a ClusterRole counts for nothing, whether it was left behind or made by a tenant", () => {
  const { cluster, second } = twoInstallations({ uses: [web] });
  second.roleChanged("public-gateway", false);
  cluster.write("team", { [ANNOTATION]: JSON.stringify({ sinceMs: 0, namespaces: ["*"], serves: EVERYTHING }) });
  expect([knative(second), second.using(web), second.shares("team")]).toEqual([undefined, undefined, false]);
});

test.each([undefined, "", "{", "null", '{"namespaces":"*"}'])("a Lease with the description %p is ignored", (text) => {
  const { cluster, second } = twoInstallations();
  cluster.write("public", { [ANNOTATION]: text });
  expect(knative(second)).toBeUndefined();
});

test("the longest list fits in an annotation, and a longer one claims every workload", () => {
  const many = Array.from({ length: 20_000 }, (_, number) => workload(`app-${number}`));
  const { cluster, first, second } = twoInstallations();
  expect(first.describe(() => many)[ANNOTATION].length).toBeWithin(200_000, 250_000);
  first.uses = [...many, web];
  cluster.renew(first);
  expect(second.using(api)).toEqual({ ...SCALES, known: false });
});

test("a digest never changes, since other releases compare it", () => {
  expect(workloadDigest("Deployment/team/web")).toMatchInlineSnapshot(`"jyfj5kp1ei"`);
});
