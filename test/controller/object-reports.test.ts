import { expect, test } from "bun:test";
import { ObjectReports } from "../../src/controller/object-reports.ts";

const KEY = "HTTPRoute/shop/web";
const MISSING = { reason: "BackendNotFound", message: "Service shop/web does not exist." };
const IGNORED = { reason: "SettingIgnored", message: "retry has no effect." };
const warning = (problem) => ({ type: "Warning", ...problem });

test.each([
  ["a Warning Event is a warning", { notices: [warning(IGNORED)] }, ["warning SettingIgnored"]],
  ["a Normal Event is no problem", { notices: [{ type: "Normal", ...IGNORED }] }, undefined],
  ["a refusal is one error", { notices: [warning(MISSING)], refusals: [MISSING] }, ["error BackendNotFound"]],
  ["what two parents say is said once", { unserved: [MISSING, MISSING] }, ["error BackendNotFound"]],
  ["a problem ends with the plan that had it", {}, undefined],
])("%s", (_, plan, want) => {
  const reports = new ObjectReports({ problem() {} });
  reports.set(KEY, { refusals: [MISSING] });
  reports.set(KEY, plan);
  expect(reports.get(KEY)?.problems.map(({ severity, reason }) => `${severity} ${reason}`)).toEqual(want);
});
