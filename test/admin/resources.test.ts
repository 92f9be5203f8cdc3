import { describe, expect, test } from "bun:test";
import { UserError } from "../../src/model/util/errors.ts";
import { serveState } from "./support/state.ts";

const namesOf = ({ items }) => items.map(({ namespace, name }) => `${namespace}/${name}`);

function route(name, host, targets, changes = {}) {
  const source = { kind: "HTTPRoute", namespace: "shop", name };
  return {
    source,
    createdAtMs: 0,
    entrances: ["http"],
    host,
    path: { type: "prefix", value: "/" },
    targets,
    ...changes,
  };
}

const to = (name, weight = 1) => ({ weight, backend: { revision: `Deployment/shop/${name}`, port: "http" } });

describe("the server", () => {
  test("is alive before it is ready", async () => {
    await using admin = serveState();
    admin.state.isReady = false;
    expect(await admin.json("/healthz")).toMatchObject({ status: "ok", leader: true });
    expect((await admin.get("/readyz")).status).toBe(503);
    admin.state.isReady = true;
    expect((await admin.get("/readyz")).status).toBe(200);
  });

  test("names a busy port, even when another gateway holds it", async () => {
    await using admin = serveState();
    expect(() => serveState({ port: admin.port })).toThrow(UserError);
    expect(() => serveState({ port: admin.port })).toThrow(
      `${admin.address} for the admin API: the address is already in use`,
    );
  });

  test("is read-only", async () => {
    await using admin = serveState();
    const response = await admin.get("/v1/services", { method: "POST", body: "{}" });
    expect([response.status, response.headers.get("allow")]).toEqual([405, "GET, HEAD"]);
  });

  test("logs a fault of its own and tells the client nothing of it", async () => {
    await using admin = serveState();
    admin.state.services = () => {
      throw new Error("broken inside");
    };
    const response = await admin.get("/v1/services");
    expect([response.status, await response.json()]).toEqual([500, { error: "internal error" }]);
    expect(admin.logged).toEqual([{ message: "admin request failed", path: "/v1/services", error: "broken inside" }]);
  });

  test("describes every path in OpenAPI, and the manual lists them", async () => {
    await using admin = serveState();
    const { openapi, paths, components } = await admin.json("/openapi.json");
    expect(openapi).toBe("3.1.0");
    expect(components.schemas.Revision.required).toContain("instances");
    expect(paths["/v1/revisions"].get.parameters.map(({ name }) => name)).toContain("state");
    const manual = await Bun.file(`${import.meta.dir}/../../docs/reference/admin-api.md`).text();
    const documented = [...manual.matchAll(/^\| `(\/[^`]*)`/gm)].map(([, path]) => path);
    expect(documented.sort()).toEqual([...Object.keys(paths), "/openapi.json"].sort());
  });
});

describe("lists", () => {
  test.each([
    ["/v1/services", ["default/a", "default/b", "shop/a"]],
    ["/v1/services?namespace=shop", ["shop/a"]],
    ["/v1/services?name=a", ["default/a", "shop/a"]],
    ["/v1/services?ready=False", ["default/b"]],
    ["/v1/revisions?state=failing", ["default/b-00001"]],
    ["/v1/revisions?ready=True&namespace=default", ["default/a-00001"]],
    ["/v1/revisions?kind=Deployment", []],
  ])("%s gives %j", async (path, names) => {
    await using admin = serveState();
    admin.state.addService("a", { namespace: "shop" });
    admin.state.addService("b", { ready: "False" }, { ready: "False", state: "failing" });
    admin.state.addService("a");
    const list = await admin.json(path);
    expect(namesOf(list)).toEqual(names);
    expect(Object.keys(list)).toEqual(["items"]);
  });

  test("paging skips and repeats nothing while objects come and go", async () => {
    await using admin = serveState();
    for (const name of ["a", "a-b", "b", "c", "d"]) admin.state.addService(name);
    const first = await admin.json("/v1/services?limit=3");
    admin.state.remove("KnativeService", "a");
    admin.state.remove("KnativeService", "b");
    const second = await admin.json(`/v1/services?limit=2&continue=${first.continue}`);
    expect([...namesOf(first), ...namesOf(second)]).toEqual(
      ["a", "a-b", "b", "c", "d"].map((name) => `default/${name}`),
    );
    expect(second.continue).toBeUndefined();
  });

  test("a long list comes whole and sorted, and other work goes on while it is sent", async () => {
    await using admin = serveState();
    const names = Array.from({ length: 5_000 }, (_, index) => `r${(index * 7_919) % 5_000}`);
    let turn = 0;
    const turns = new Set();
    for (const name of names) {
      const toJSON = () => turns.add(turn) && { name };
      admin.state.addRevision(name, { toJSON });
    }
    let ticker = setImmediate(function tick() {
      turn++;
      ticker = setImmediate(tick);
    });
    const { items } = await admin.json("/v1/revisions").finally(() => clearImmediate(ticker));
    expect(items.map(({ name }) => name)).toEqual(names.toSorted());
    expect(turns.size).toBeGreaterThanOrEqual(25);
  });

  test("paging goes through the many routes of one object", async () => {
    await using admin = serveState();
    const hosts = Array.from({ length: 12 }, (_, index) => `host-${index}`);
    admin.state.routeList = hosts.map((host) => route("web", host, [to("web")]));
    const first = await admin.json("/v1/routes?limit=7");
    const second = await admin.json(`/v1/routes?limit=7&continue=${first.continue}`);
    expect([...first.items, ...second.items].map(({ host }) => host)).toEqual(hosts);
  });

  test.each([
    ["/v1/services?limit=0", "limit"],
    ["/v1/services?limit=many", "limit"],
    ["/v1/services?continue=***", "continue"],
    ["/v1/services?namepsace=shop", "namepsace"],
    ["/v1/revisions?state=dozing", "asleep"],
    ["/v1/explain", "url"],
    ["/v1/explain?url=http://a/&gateway=public", "NAMESPACE/NAME"],
    ["/v1/explain?url=http://a/&gateway=a/b&internal=true", "only one"],
    ["/v1/explain?url=ftp://a/", "http or https"],
    ["/v1/explain?url=http://a/&header=nocolon", "header"],
  ])("%s is refused, naming %s", async (path, word) => {
    await using admin = serveState();
    const response = await admin.get(path);
    expect(response.status).toBe(400);
    expect((await response.json()).error).toContain(word);
  });
});

describe("one object", () => {
  test("is found by namespace and name, or is a 404", async () => {
    await using admin = serveState();
    const decisions = [{ atMs: 1, from: 0, to: 1, reason: "a request waits" }];
    const revision = admin.state.addService("hello", {}, {}, { decisions });
    expect(await admin.json("/v1/services/default/hello")).toEqual(admin.state.services()[0]);
    expect(await admin.json("/v1/revisions/default/hello-00001")).toEqual(revision.report());
    expect((await admin.json("/v1/revisions/default/hello-00001/history")).decisions).toEqual(decisions);
    const missing = await admin.get("/v1/services/shop/hello");
    expect([missing.status, await missing.json()]).toEqual([404, { error: "there is no service shop/hello" }]);
  });

  test("needs its kind only when two kinds share the name", async () => {
    await using admin = serveState();
    admin.state.addRevision("db", { kind: "Deployment" });
    admin.state.addRevision("db", { kind: "StatefulSet" });
    const response = await admin.get("/v1/revisions/default/db");
    expect(response.status).toBe(409);
    expect((await response.json()).error).toContain("?kind=Deployment or ?kind=StatefulSet");
    expect((await admin.json("/v1/revisions/default/db?kind=StatefulSet")).kind).toBe("StatefulSet");
  });
});

describe("routes", () => {
  test("show shares as percentages, and no value of a header that they set", async () => {
    await using admin = serveState();
    const signed = { ...to("web", 3), requestHeaders: { set: [["authorization", "hunter2"]] } };
    admin.state.routeList = [route("web", "shop.test", [signed, to("canary")]), route("api", "api.test", [to("api")])];
    const { items } = await admin.json("/v1/routes?revision=Deployment/shop/canary");
    expect(items).toHaveLength(1);
    expect(items[0].targets).toMatchObject([
      { percent: 75, revision: { kind: "Deployment", name: "web" }, requestHeaders: { set: ["authorization"] } },
      { percent: 25, revision: { name: "canary" } },
    ]);
    expect(JSON.stringify(items)).not.toContain("hunter2");
    expect(namesOf(await admin.json("/v1/routes?host=API.test"))).toEqual(["shop/api"]);
  });

  test("explain puts the whole request to the router", async () => {
    await using admin = serveState();
    const asked = [];
    admin.state.explain = (question) => asked.push(question) && "no-route";
    const url = encodeURIComponent("https://Shop.test:8443/cart?id=7");
    const response = await admin.get(`/v1/explain?url=${url}&method=post&header=X-A: 1:2&header=X-B:`);
    expect(response.status).toBe(404);
    expect(asked).toEqual([
      {
        entrance: "https",
        host: "shop.test:8443",
        serverName: "shop.test",
        target: "/cart?id=7",
        method: "POST",
        headers: { "x-a": "1:2", "x-b": "" },
      },
    ]);
  });
});
