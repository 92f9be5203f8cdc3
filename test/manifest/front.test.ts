import { expect, test } from "bun:test";
import { loadManifests } from "../../src/manifest/load.ts";
import { summarize } from "../../src/manifest/summary.ts";
import { formatSummary } from "../../src/manifest/summary-text.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { CONTEXT } from "./support.ts";

async function check(value, spec = {}, options = { strict: true }) {
  const metadata = { name: "db", annotations: { "rouse.dev/front-for": value } };
  const service = { apiVersion: "v1", kind: "Service", metadata, spec: { ports: [{ port: 5432 }], ...spec } };
  using folder = tempFolder();
  folder.write("front.yaml", JSON.stringify(service));
  return await loadManifests([folder.path], { ...CONTEXT, standalone: false, ...options });
}

test.each(["db-pods", " db-pods\r\n", "DB-Pods"])("a front for %j is valid", async (value) => {
  const { services, others, errors, warnings } = await check(value);
  expect([services, errors, warnings]).toEqual([[], [], []]);
  expect(formatSummary(summarize(others[0], CONTEXT))).toEqual(["Service default/db", "  front for   Service db-pods"]);
});

test.each([
  ["", {}, "rouse.dev/front-for", "bare name"],
  ["other/db-pods", {}, "rouse.dev/front-for", '"other/db-pods" is not valid'],
  ["db-pods:5432", {}, "rouse.dev/front-for", "bare name"],
  ["db", {}, "rouse.dev/front-for", "itself"],
  ["db-pods", { selector: { app: "db" } }, "spec.selector", "past the gateway"],
  ["db-pods", { clusterIP: "None" }, "spec.clusterIP", "headless"],
  ["db-pods", { type: "ExternalName" }, "spec.type", "ClusterIP"],
  ["db-pods", { ports: [] }, "spec.ports", "from 1 to 32"],
  ["db-pods", { ports: [{ port: 53, protocol: "UDP" }] }, "spec.ports[0].protocol", "only TCP"],
])("rouse check fails on %j with %j", async (value, spec, field, message) => {
  expect((await check(value, spec)).errors).toMatchObject([
    { field: expect.stringContaining(field), message: expect.stringContaining(message) },
  ]);
});

test("standalone, a front is skipped with a warning", async () => {
  const { services, errors, warnings } = await check("db-pods", {}, { standalone: true });
  expect([services, errors]).toEqual([[], []]);
  expect(warnings).toMatchObject([{ message: "is skipped: a front Service needs a cluster" }]);
});
