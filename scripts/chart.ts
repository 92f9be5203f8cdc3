// Writes the Helm chart in chart/ from the code behind `rouse install`. Run it after changing that code.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Document, isMap, isScalar } from "yaml";
import { z } from "zod";
import { description, version } from "../package.json";
import { conflicts } from "../src/platform/kubernetes/install/conflicts.ts";
import { installParts, toYaml } from "../src/platform/kubernetes/install/install.ts";
import { VALUES_SCHEMA } from "../src/platform/kubernetes/install/schema.ts";
import { uninstallHook } from "../src/platform/kubernetes/install/uninstall-hook.ts";
import { DEFAULT_VALUES } from "../src/platform/kubernetes/install/values.ts";
import { notes } from "./chart/notes.ts";
import { HELPERS, ifHookRuns, PLACEHOLDERS, template } from "./chart/templates.ts";

export const CHART_FOLDER = join(import.meta.dir, "../chart");

const NOTICE = "Written by scripts/chart.ts. Do not edit.";
/** Without `-0`, a version with a suffix, such as v1.33.5-gke.1080000, would count as a pre-release and be refused. */
const KUBE_VERSION = ">=1.30.0-0";

function addDescriptions(node: unknown, schema: z.ZodType | undefined): void {
  if (!isMap(node) || !(schema instanceof z.ZodObject)) return;
  for (const { key, value } of node.items) {
    if (!isScalar(key)) continue;
    const field: z.ZodType | undefined = schema.shape[String(key.value)];
    if (field?.description) key.commentBefore = ` ${field.description}`;
    addDescriptions(value, field);
  }
}

function valuesFile(): string {
  const document = new Document(DEFAULT_VALUES);
  document.commentBefore = ` ${NOTICE}`;
  addDescriptions(document.contents, VALUES_SCHEMA);
  return String(document);
}

function schemaFile(): string {
  const schema = z.toJSONSchema(VALUES_SCHEMA, {
    target: "draft-7",
    // Outside the entries of lists, any value may be left out, or be taken back with a null.
    override: ({ jsonSchema, path }) => {
      if (path.includes("items") || path.includes("propertyNames")) return;
      delete jsonSchema.required;
      if (jsonSchema.enum) Object.assign(jsonSchema, { enum: [...jsonSchema.enum, null] });
      if (jsonSchema.type) Object.assign(jsonSchema, { type: [...new Set([jsonSchema.type, "null"].flat())] });
    },
  });
  return `${JSON.stringify(schema, null, 2)}\n`;
}

/** The text of each file, by its path in the chart. */
export function chartFiles(): Record<string, string> {
  const chart = {
    apiVersion: "v2",
    name: "rouse",
    description,
    version,
    appVersion: version,
    kubeVersion: KUBE_VERSION,
  };
  const checks = conflicts(PLACEHOLDERS, ({ value, message }) => `{{- fail \`${value}: ${message}\` }}`);
  const templates = [
    ...Object.entries({ ...installParts(PLACEHOLDERS), checks }).map(([name, parts]) => [
      `${name}.yaml`,
      template(parts),
    ]),
    ["uninstall-hook.yaml", template(ifHookRuns(uninstallHook(PLACEHOLDERS)))],
    ["NOTES.txt", template(notes(PLACEHOLDERS))],
    ["_helpers.tpl", HELPERS],
  ];
  return {
    "Chart.yaml": `# ${NOTICE}\n${toYaml(chart)}`,
    "values.yaml": valuesFile(),
    "values.schema.json": schemaFile(),
    ...Object.fromEntries(templates.map(([name, text]) => [`templates/${name}`, `{{- /* ${NOTICE} */}}\n${text}`])),
  };
}

if (import.meta.main) {
  await rm(CHART_FOLDER, { recursive: true, force: true });
  for (const [path, text] of Object.entries(chartFiles())) await Bun.write(join(CHART_FOLDER, path), text);
}
