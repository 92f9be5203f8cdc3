import { expect, test } from "bun:test";
import { serveState } from "./support/state.ts";

const GUARDED = [
  "/",
  "/metrics",
  "/openapi.json",
  "/v1/routes",
  "/v1/services",
  "/v1/savings",
  "/v1/revisions/a/b",
  "/v1/events",
  "/nothing",
];
const token = "s3cret!:with signs";

test.each(GUARDED)("%s needs the token", async (path) => {
  await using admin = serveState({ token });
  for (const authorization of ["", "Bearer ", "Bearer wrong", `Basic ${token}`, token]) {
    const response = await admin.get(path, { headers: { authorization } });
    expect([response.status, response.headers.get("www-authenticate")]).toEqual([401, 'Bearer realm="rouse"']);
  }
  expect((await admin.get(path, { headers: { authorization: `bearer ${token}` } })).status).not.toBe(401);
});

test("a token may end in a newline, as one read from a file does", async () => {
  await using admin = serveState({ token: "abc\n" });
  expect((await admin.get("/metrics", { headers: { authorization: "Bearer abc" } })).status).toBe(200);
});

test.each(["/healthz", "/readyz"])("%s stays open", async (path) => {
  await using admin = serveState({ token });
  expect((await admin.get(path)).status).toBe(200);
});

test.each([
  ["localhost:9090", 200],
  ["LOCALHOST", 200],
  ["admin.localhost:1", 200],
  ["127.0.0.1:9090", 200],
  ["[::1]:9090", 200],
  ["rebound.example", 403],
  ["localhost.rebound.example:9090", 403],
  ["127.0.0.1.rebound.example", 403],
])("on loopback, Host %s gets %d", async (host, status) => {
  await using admin = serveState();
  expect((await admin.get("/v1/services", { headers: { host } })).status).toBe(status);
});

test("on all addresses any Host will do, as a pod's address and a Service's name must", async () => {
  await using admin = serveState({ host: "" });
  expect((await admin.get("/metrics", { headers: { host: "rouse.rouse-system:9090" } })).status).toBe(200);
});

test("only its own origin may read", async () => {
  await using admin = serveState();
  for (const origin of ["https://other.example", "null", "http://127.0.0.1:1", "http://hello.default.localhost:8080"]) {
    const response = await admin.get("/v1/services", { headers: { origin } });
    expect([response.status, response.headers.get("access-control-allow-origin")]).toEqual([403, null]);
  }
  const own = await admin.get("/v1/services", { headers: { origin: `http://${admin.address}` } });
  expect([own.status, own.headers.get("cross-origin-resource-policy")]).toEqual([200, "same-origin"]);
});
