import { expect, test } from "bun:test";
import { delimiter, join } from "node:path";
import { tempFolder } from "../support/temp-folder.ts";
import { cli } from "./support.ts";

const UNTIL = "rouse.dev/awake-until";
const NOWHERE = { KUBECONFIG: "", KUBERNETES_SERVICE_HOST: "" };

/**
 * An API server without the Knative CRDs, for what a real one does not do on demand. It has the Deployment `web` in
 * the namespace `shop`, and a gateway that answers at once. `meddle` may answer a call in its place.
 */
async function cluster(meddle = () => {}) {
  const metadata = { name: "web", namespace: "shop", resourceVersion: "1", annotations: { "rouse.dev/scale": "true" } };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      const answer = meddle(request, metadata);
      if (answer) return answer;
      const message = `Kept awake until ${metadata.annotations[UNTIL]}`;
      if (pathname.endsWith("/events")) return Response.json({ items: [{ reason: "KeptAwake", message }] });
      if (pathname !== "/apis/apps/v1/namespaces/shop/deployments/web")
        return new Response("404 page not found", { status: 404 });
      if (request.method === "PATCH") {
        const patch = (await request.json()).metadata;
        if (patch.resourceVersion !== metadata.resourceVersion) return Response.json({}, { status: 409 });
        Object.assign(metadata.annotations, patch.annotations);
        metadata.resourceVersion = String(Number(metadata.resourceVersion) + 1);
      }
      return Response.json({ metadata });
    },
  });
  const config = JSON.stringify({
    clusters: [{ name: "c", cluster: { server: server.url.origin, "insecure-skip-tls-verify": true } }],
    users: [{ name: "u", user: { token: "t" } }],
    contexts: ["shop", undefined].map((namespace) => ({
      name: namespace ?? "bare",
      context: { cluster: "c", user: "u", namespace },
    })),
    "current-context": "shop",
  });
  const home = tempFolder({ ".kube/config": config });
  return {
    metadata,
    server,
    file: join(home.path, ".kube/config"),
    wake: (args, env) => cli(["wake", ...args], { ...NOWHERE, HOME: home.path, ...env }),
    [Symbol.asyncDispose]: () => Promise.all([server.stop(true), home[Symbol.dispose]()]),
  };
}

const failure = (text, code = 1) => ({ code, stderr: expect.stringContaining(text) });

test.concurrent("it finds the kubeconfig, context and namespace as kubectl does", async () => {
  await using api = await cluster();
  const elsewhere = { HOME: join(api.file, "none") };
  const results = await Promise.all([
    api.wake(["web"]),
    api.wake(["web"], { ...elsewhere, KUBECONFIG: [`${api.file}.absent`, api.file].join(delimiter) }),
    api.wake(["web", "--context=bare", "-n", "shop", "--kubeconfig", api.file], elsewhere),
    api.wake(["web", "--context=bare"]),
    api.wake(["web", "--context=typo"]),
    api.wake(["web"], elsewhere),
  ]);
  const passed = { code: 0, stderr: "", stdout: expect.stringContaining("deployment/web is kept awake until") };
  expect(results).toMatchObject([
    passed,
    passed,
    passed,
    failure("namespace default has no Knative Service, Deployment or StatefulSet named web"),
    failure('there is no context "typo"'),
    failure("there is no kubeconfig at"),
  ]);
});

test.concurrent.each([
  ["2999-01-01T01:00:00+01:00", "2999-01-01T00:00:01Z"],
  ["9999-12-31T23:59:59Z", "9999-12-31T23:59:58Z"],
])("a later time, %s, that is set during its own write moves only by a second", async (later, written) => {
  await using api = await cluster(({ method }, metadata) => {
    if (method !== "PATCH") return;
    metadata.resourceVersion = "2";
    metadata.annotations[UNTIL] = later;
  });
  expect(await api.wake(["web"])).toMatchObject({ code: 0, stdout: expect.stringContaining(written) });
  expect(api.metadata.annotations[UNTIL]).toBe(written);
});

test.concurrent("an Event from before its write is no answer", async () => {
  const items = [{ reason: "KeptAwake", message: "Kept awake until 2999-01-01T00:00:00Z" }];
  await using api = await cluster(({ url }) => url.includes("/events") && Response.json({ items }));
  expect(await api.wake(["web", "--timeout=1s"])).toMatchObject({ ...failure("no gateway is acting"), stdout: "" });
});

test.concurrent("it replaces a time that is not valid, and outlasts a failed call while it waits", async () => {
  const failures = [Response.json({ message: "restarting" }, { status: 503 })];
  await using api = await cluster(({ url }) => url.includes("/events") && failures.shift());
  api.metadata.annotations[UNTIL] = "tomorrow";
  expect(await api.wake(["web"])).toMatchObject({ code: 0, stderr: "warning: trying again after: restarting\n" });
  expect(Date.parse(api.metadata.annotations[UNTIL])).toBeGreaterThan(Date.now());
});

test.concurrent("it says when its credentials are refused, or nothing answers", async () => {
  await using api = await cluster(() => Response.json({ message: "Unauthorized" }, { status: 401 }));
  expect(await api.wake(["web"])).toMatchObject(failure("did not accept your credentials"));
  await api.server.stop(true);
  expect(await api.wake(["web"])).toMatchObject(failure("cannot reach the Kubernetes API at http://127.0.0.1"));
});

test.concurrent.each([
  [["shop/web"], "Give a namespace with -n"],
  [["web", "--for=10"], "a duration such as"],
  [["web", "--for=0"], "above zero"],
  [["web", "--for=99999999999h"], "up to 8760h"],
])("%j is a mistake in the command line", async (args, text) => {
  expect(await cli(["wake", ...args], { ...NOWHERE, KUBECONFIG: "absent" })).toMatchObject(failure(text, 2));
});
