import { expect, test } from "bun:test";
import { clusterDomainIn } from "../../../src/platform/kubernetes/cluster-domain.ts";

test.each([
  [
    "a pod's",
    "search team.svc.k8s.test svc.k8s.test k8s.test\nnameserver 10.0.0.10\noptions ndots:5\n",
    true,
    "k8s.test",
  ],
  ["one with tabs and final dots", "nameserver ::1\nsearch\tteam.svc.K8s.test. svc.K8s.test.\r\n", true, "k8s.test"],
  ["that of a pod in the namespace svc", "search svc.svc.k8s.test svc.k8s.test k8s.test", true, "k8s.test"],
  ["a pod's own dnsConfig", "search svc.k8s.test", true, "k8s.test"],
  ["a node's, which a pod with dnsPolicy Default has", "search ec2.internal", true, "cluster.local"],
  ["an office machine's", "search svc.corp.test corp.test", false, "cluster.local"],
  ["one with a comment", "# search a.svc.old.test svc.old.test", true, "cluster.local"],
  ["one with a malformed name", "search svc. svc.a_b", true, "cluster.local"],
  ["an empty", "", true, "cluster.local"],
])("the cluster's DNS suffix from %s resolv.conf", (_, text, inPod, want) => {
  expect(clusterDomainIn(text, inPod)).toBe(want);
});
