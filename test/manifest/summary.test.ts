import { expect, test } from "bun:test";
import { summarize } from "../../src/manifest/summary.ts";
import { formatSummary } from "../../src/manifest/summary-text.ts";
import { CONTEXT } from "./support.ts";

test.each([
  ["Deployment", "0 to any number, 1 on waking"],
  ["StatefulSet", "0 to any number, 1 on waking"],
  ["Revision", "0 to any number, 1 at first, 1 on waking"],
])("the scale of a %s is shown as %s", (kind, scale) => {
  const metadata = { name: "web", annotations: { "rouse.dev/scale": "true" } };
  const lines = formatSummary(summarize({ kind, metadata, spec: { containers: [{ image: "web" }] } }, CONTEXT));
  expect(lines).toContain(`  scale       ${scale}`);
});
