import { describe, expect, test } from "bun:test";
import { ask, route, routerOf } from "./support.ts";

describe("hosts", () => {
  const router = routerOf(
    route("exact", "app.example.com"),
    route("partial", "api.example.com", "/v1"),
    route("wide", "*.example.com"),
    route("narrow", "*.eu.example.com"),
    route("one-label", "*.test", "/", { singleLabelWildcard: true }),
    route("private", "app.default.svc", "/", { entrances: ["internal"] }),
  );
  test.each([
    ["app.example.com", "exact"],
    ["App.Example.COM", "exact"],
    ["app.example.com:8080", "exact"],
    ["app.example.com.:8080", "exact"],
    ["other.example.com", "wide"],
    ["a.b.example.com", "wide"],
    ["a.eu.example.com", "narrow"],
    ["api.example.com", "wide"],
    ["example.com", "no-route"],
    [".example.com", "no-route"],
    ["notexample.com", "no-route"],
    ["a.test", "one-label"],
    ["a.b.test", "no-route"],
    ["app.default.svc", "no-route"],
    ["[::1]:8080", "no-route"],
    ["", "no-route"],
    [`${"a.".repeat(200)}example.com`, "no-route"],
  ])("%s goes to %s", (host, want) => expect(ask(router, host)).toBe(want));

  test("a cluster-local host is served on the internal listener alone", () => {
    expect(ask(router, "app.default.svc", "/", { entrance: "internal" })).toBe("private");
    expect(ask(router, "app.example.com", "/", { entrance: "internal" })).toBe("no-route");
  });

  test("the host counts before the path, and a fallback after everything", () => {
    const table = routerOf(
      route("fallback", "a.test", "/", { fallback: true }),
      route("named", "a.test", "/a"),
      route("any", "", "/a/b"),
      route("any-other", "", "/c"),
    );
    expect(["/a/b", "/c", "/d"].map((path) => ask(table, "a.test", path))).toEqual(["named", "any-other", "fallback"]);
  });

  test("another namespace's catch-all gets nothing of a reserved host", () => {
    const table = routerOf(
      route("theirs", "", "/", { namespace: "other" }),
      route("ours", "*.example.com", "/shared", { namespace: "team" }),
    );
    expect(ask(table, "a.team.example.com", "/login")).toBe("theirs");
    table.replace("Ingress/team/own", [
      route("own", "a.team.example.com", "/a", { namespace: "team", reserved: true }),
    ]);
    expect(["/a", "/shared", "/login"].map((path) => ask(table, "a.team.example.com", path))).toEqual([
      "own",
      "ours",
      "no-route",
    ]);
  });

  test("a host is free once the last route that reserved it has gone", () => {
    const host = "api.eu.example.com";
    const reserving = { namespace: "eu", reserved: true };
    const table = routerOf(
      route("first", host, "/a", reserving),
      route("second", host, "/b", reserving),
      route("theirs", host, "/", { namespace: "other" }),
    );
    table.replace("Ingress/eu/first", []);
    expect(ask(table, host)).toBe("no-route");
    table.replace("Ingress/eu/second", []);
    expect(ask(table, host)).toBe("theirs");
  });
});

describe("precedence", () => {
  const routes = [
    route("root", "h"),
    route("a", "h", "/a/"),
    route("a-b", "h", "/a/b"),
    route("exact", "h", "=/a/b"),
    route("post", "h", "/a", { method: "POST" }),
    route("header", "h", "/a", { headers: [["x", "1"]] }),
    route("headers", "h", "/a", { headers: Object.entries({ x: "1", y: "2" }) }),
    route("query", "h", "/a", { query: [["q", "a b"]] }),
  ];
  test.each([
    ["/", {}, "root"],
    ["*", { method: "OPTIONS" }, "root"],
    ["/ab", {}, "root"],
    ["/A", {}, "root"],
    ["/a", {}, "a"],
    ["/a/", {}, "a"],
    ["/a?to=/a/b", {}, "a"],
    ["/a/b?x", {}, "exact"],
    ["/a/b/", {}, "a-b"],
    [`/a/b${"/c".repeat(500)}`, { method: "POST" }, "a-b"],
    ["/a", { method: "POST", headers: { x: "1", y: "2" } }, "post"],
    ["/a", { headers: { x: "1", y: "2" } }, "headers"],
    ["/a?q=a%20b", { headers: { x: "1" } }, "header"],
    ["/a?q=a%20b&q=c", { headers: { x: "2" } }, "query"],
    ["/a?q=c&q=a%20b", {}, "a"],
  ])("case %#, whatever the order of arrival", (target, more, want) => {
    expect(ask(routerOf(...routes), "h", target, more)).toBe(want);
    expect(ask(routerOf(...routes.toReversed()), "h", target, more)).toBe(want);
  });

  test("of one object's equal rules the first wins, and that is no conflict", () => {
    const [first, second] = [route("a", "h"), route("a", "h")];
    const router = routerOf(first, second);
    expect(router.match({ entrance: "http", host: "h" })).toBe(first);
    expect(router.conflicts("Ingress/default/a")).toEqual([]);
  });
});

describe("changes and conflicts", () => {
  const older = route("z", "h", "/a", { createdAtMs: 1 });
  const newer = route("a", "h", "/a/", { createdAtMs: 2 });

  test("the oldest object wins, then the first by name, in any order of arrival", () => {
    const twin = route("y", "h", "/a", { createdAtMs: 1 });
    expect([ask(routerOf(older, newer), "h", "/a"), ask(routerOf(newer, older), "h", "/a")]).toEqual(["z", "z"]);
    expect([ask(routerOf(older, twin), "h", "/a"), ask(routerOf(twin, older), "h", "/a")]).toEqual(["y", "y"]);
  });

  test("the loser is told, and takes over when the winner goes", () => {
    const router = routerOf(newer, route("apart", "h", "/b"));
    expect(router.replace("Ingress/default/z", [older]).sort()).toEqual(["Ingress/default/a", "Ingress/default/z"]);
    expect(router.conflicts("Ingress/default/a")).toEqual([{ host: "h", path: "/a/", winner: older.source }]);
    expect(router.conflicts("Ingress/default/z")).toEqual([]);
    expect(router.replace("Ingress/default/z", [])).toContain("Ingress/default/a");
    expect(router.conflicts("Ingress/default/a")).toEqual([]);
    expect(ask(router, "h", "/a")).toBe("a");
  });

  test("one more loser does not disturb the others", () => {
    const latest = route("b", "h", "/a", { createdAtMs: 3 });
    expect(routerOf(older, newer).replace("Ingress/default/b", [latest])).toEqual(["Ingress/default/b"]);
  });

  test.each([[{ entrances: ["internal"] }], [{ method: "GET" }], [{ fallback: true }]])(
    "routes that differ by %j do not conflict",
    (difference) => expect(routerOf(older, { ...newer, ...difference }).conflicts("Ingress/default/a")).toEqual([]),
  );

  test("a host that was looked up follows every change", () => {
    const router = routerOf(route("wide", "*.test"));
    expect(ask(router, "a.test")).toBe("wide");
    router.replace("Ingress/default/a", [route("a", "a.test")]);
    expect(ask(router, "a.test")).toBe("a");
    router.replace("Ingress/default/a", [route("a", "b.test")]);
    expect([ask(router, "a.test"), ask(router, "b.test")]).toEqual(["wide", "a"]);
    router.replace("Ingress/default/wide", []);
    expect(ask(router, "a.test")).toBe("no-route");
    expect(router.routes().map(({ host }) => host)).toEqual(["b.test"]);
  });
});
