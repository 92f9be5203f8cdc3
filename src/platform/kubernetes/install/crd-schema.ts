import { z } from "zod";
import { PROBE_ACTIONS } from "../../../manifest/defaults.ts";
import { probe, readinessProbe } from "../../../manifest/schema/container.ts";
import { type KnativeKind, revisionSpec, SPECS, traffic, trafficTarget } from "../../../manifest/schema/knative.ts";
import { hostLabel, quantity } from "../../../manifest/schema/parts.ts";
import { RENAME_REVISION } from "../../../manifest/validate.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

interface Rule {
  rule: string;
  message: string;
  fieldPath?: string;
}

const KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields";
const DECLARES_PORT = "has(c.ports) && size(c.ports) > 0";
const HAS_ACTIONS = `[${PROBE_ACTIONS.map((action) => `has(self.${action})`).join(", ")}]`;
const ONE_ACTION = `must have exactly one of ${PROBE_ACTIONS.join(", ")}`;

/** A CEL expression for whether a field is set. An empty string counts as not set. */
const given = (field: string): string => `(has(${field}) && ${field} != '')`;

const RENAMES_CHANGED_TEMPLATE: Rule = {
  rule:
    `!has(self.template.metadata) || !${given("self.template.metadata.name")} || ` +
    "!has(oldSelf.template.metadata) || !has(oldSelf.template.metadata.name) || " +
    "self.template.metadata.name != oldSelf.template.metadata.name || self.template == oldSelf.template",
  message: RENAME_REVISION,
  fieldPath: ".template.metadata.name",
};

function everyTarget(test: string, message: string): Rule {
  return { rule: `!has(self.traffic) || self.traffic.all(t, ${test})`, message, fieldPath: ".traffic" };
}

/** The rules of `src/manifest` that involve several fields, as the API server can check them. */
const RULES: [z.ZodType, Rule[]][] = [
  [probe, [{ rule: `${HAS_ACTIONS}.exists_one(present, present)`, message: ONE_ACTION }]],
  [readinessProbe, [{ rule: `size(${HAS_ACTIONS}.filter(present, present)) <= 1`, message: ONE_ACTION }]],
  [
    revisionSpec,
    [
      {
        rule: `size(self.containers) == 1 || self.containers.exists_one(c, ${DECLARES_PORT})`,
        message: "with several containers, exactly one must declare a port: the one that takes requests",
        fieldPath: ".containers",
      },
      {
        rule: "self.containers.all(c, has(c.image) && c.image != '')",
        message: "each container needs an image",
        fieldPath: ".containers",
      },
    ],
  ],
  [
    traffic,
    [
      {
        rule: "size(self) == 0 || self.map(t, has(t.percent) ? t.percent : 0).sum() == 100",
        message: "the percents must sum to 100",
      },
      {
        rule: `self.all(a, !${given("a.tag")} || self.exists_one(b, has(b.tag) && b.tag == a.tag))`,
        message: "each tag must be unique",
      },
    ],
  ],
  [
    trafficTarget,
    [
      {
        rule: `!has(self.latestRevision) || self.latestRevision != ${given("self.revisionName")}`,
        message: "latestRevision must be true without a revisionName, and false with one",
      },
      { rule: "!has(self.url)", message: "url is only reported in status" },
    ],
  ],
  [
    SPECS.Service,
    [
      RENAMES_CHANGED_TEMPLATE,
      everyTarget(`!${given("t.configurationName")}`, "configurationName is only for a Route"),
    ],
  ],
  [SPECS.Configuration, [RENAMES_CHANGED_TEMPLATE]],
  [
    SPECS.Route,
    [
      { rule: "size(self.traffic) > 0", message: "the percents must sum to 100", fieldPath: ".traffic" },
      everyTarget(
        `${given("t.revisionName")} != ${given("t.configurationName")}`,
        "each entry needs exactly one of revisionName and configurationName",
      ),
    ],
  ],
];

const NAMES_REVISION_AFTER_ITSELF: Rule = {
  rule:
    `!has(self.spec.template.metadata) || !${given("self.spec.template.metadata.name")} || ` +
    "self.spec.template.metadata.name.startsWith(self.metadata.name + '-')",
  message: "must begin with the object's own name and a dash",
  fieldPath: ".spec.template.metadata.name",
};

const OBJECT_RULES: Partial<Record<KnativeKind, Rule[]>> = {
  Service: [NAMES_REVISION_AFTER_ITSELF],
  Configuration: [NAMES_REVISION_AFTER_ITSELF],
  Revision: [{ rule: "self.spec == oldSelf.spec", message: "a Revision's spec cannot change", fieldPath: ".spec" }],
};

/** The OpenAPI schema of a whole object. Its status may hold anything, since the controller writes that. */
export function objectSchema(kind: KnativeKind): JsonSchema {
  const name = kind === "DomainMapping" ? { type: "string" as const } : structural(hostLabel);
  return {
    type: "object",
    required: ["spec"],
    properties: {
      metadata: { type: "object", properties: { name } },
      spec: structural(SPECS[kind]),
      status: { type: "object", [KEEP_UNKNOWN]: true },
    },
    ...(OBJECT_RULES[kind] && { "x-kubernetes-validations": OBJECT_RULES[kind] }),
  };
}

/** Converts to the subset of OpenAPI that a CRD may use. */
function structural(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    override: ({ zodSchema, jsonSchema }) => {
      // Zod copies a schema to add a default or a description. The copy shares its `def`, so that is compared.
      const is = (known: z.ZodType): boolean => known.def === zodSchema._zod.def;
      const rules = RULES.find(([known]) => is(known))?.[1];
      if (rules) jsonSchema["x-kubernetes-validations"] = rules;
      restrict(jsonSchema, is(quantity));
    },
  });
}

function restrict(schema: JsonSchema, isQuantity: boolean): void {
  if (schema.anyOf) {
    // A quantity may be 0.5, which `x-kubernetes-int-or-string` would refuse.
    if (isQuantity) Object.assign(schema, { [KEEP_UNKNOWN]: true, pattern: schema.anyOf.at(-1)?.pattern });
    else schema["x-kubernetes-int-or-string"] = true;
    delete schema.anyOf;
  }
  if (schema.properties) {
    if (schema.additionalProperties) schema[KEEP_UNKNOWN] = true;
    if (Object.keys(schema.properties).length === 0) delete schema.properties;
    delete schema.additionalProperties;
  }
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
}
