// Turns the install objects into Helm templates, by building them from values that are template actions.
import { controllerNameOf, DEFAULT_CLASS } from "../../src/manifest/names.ts";
import { isMapping } from "../../src/model/util/mapping.ts";
import { toYaml } from "../../src/platform/kubernetes/install/install.ts";
import {
  DEFAULT_VALUES,
  type Switch,
  type ValuePath,
  type Values,
  valueAt,
} from "../../src/platform/kubernetes/install/values.ts";

const END = "{{- end }}";

/** Strings are in backquotes, because an action passes through a YAML scalar in double quotes. */
function condition(option: Switch): string {
  if (typeof option === "string") {
    // Helm takes zero for off, but a number whose default is null may be set to zero.
    const isNumber = valueAt(DEFAULT_VALUES, option) === null;
    return isNumber ? `(not (kindIs \`invalid\` $values.${option}))` : `$values.${option}`;
  }
  if ("is" in option) return `(eq $values.${option.value} \`${option.is}\`)`;
  return `(or ${option.anyOf.map(condition).join(" ")})`;
}

/** Wraps items in a Helm block. Its directives are list items at first, and `template` later makes them bare lines. */
function block<T>(opening: string, items: T[]): T[] {
  return [`{{- ${opening} }}` as T, ...items, END as T];
}

/** As `block`, for the fields of a mapping. The directives are values, under keys that no other block has. */
function fieldsBlock(opening: string, fields: object): object {
  const key = Object.keys(fields).join("-");
  return { [`directive-before-${key}`]: `{{- ${opening} }}`, ...fields, [`directive-after-${key}`]: END };
}

/** An expression that makes this mapping. A text in it may begin with an action. */
function expression(value: unknown): string {
  if (isMapping(value)) {
    const pairs = Object.entries(value).map(([key, field]) => `\`${key}\` ${expression(field)}`);
    return `(dict ${pairs.join(" ")})`;
  }
  if (typeof value !== "string") return String(value);
  const [, action, rest] = /^\{\{ (.*) \}\}(.*)$/.exec(value) ?? [];
  return action ? `(print (${action}) \`${rest}\`)` : `\`${value}\``;
}

/** Helm holds numbers as floats, and would print a million as 1e+06. */
function text(path: ValuePath): string {
  return `{{ $values.${path}${typeof valueAt(DEFAULT_VALUES, path) === "string" ? "" : " | int"} }}`;
}

/** A number or a boolean in a list becomes text, as an argument must be. */
const ITEM = "{{ ternary . (toJson .) (or (kindIs `string` .) (kindIs `map` .)) | toJson }}";
const CLASS = "$values.ingressClass.name";
const CONTROLLER_OF_CLASS = `ternary \`${controllerNameOf(DEFAULT_CLASS)}\` (printf \`${controllerNameOf("%s")}\` ${CLASS}) (eq ${CLASS} \`${DEFAULT_CLASS}\`)`;

export const PLACEHOLDERS: Values = {
  image: "{{ required `set image to the reference of Rouse's image` $values.image | toJson }}",
  namespace: "{{ $values.namespaceOverride | default $.Release.Namespace }}",
  replicas: "{{ $values.replicas | toJson }}" as unknown as number,
  memoryMib: text("memoryMib") as unknown as number,
  domain: text("domain"),
  controllerName: `{{ $values.ingressClass.controller | default (${CONTROLLER_OF_CLASS}) }}`,
  when: (option, items) => block(`if ${condition(option)}`, items),
  unless: (option, items) => block(`if not ${condition(option)}`, items),
  unlessOwnedElsewhere(shared) {
    const found = `(lookup \`${shared.apiVersion}\` \`${shared.kind}\` \`\` \`${shared.metadata.name}\`)`;
    const owner = `(dig \`metadata\` \`annotations\` \`meta.helm.sh/release-namespace\` $.Release.Namespace ${found})`;
    return block(`if eq $.Release.Namespace ${owner}`, [shared]);
  },
  each: (option, make) => block(`range $values.${option}`, make(ITEM)),
  joined: (option) => `{{ join \`,\` $values.${option} }}`,
  text,
  whole: (path) => `{{ $values.${path} | toJson }}`,
  fieldsWhen: (option, fields) => fieldsBlock(`if ${condition(option)}`, fields),
  over: (base, path, fixed) =>
    `{{ mergeOverwrite ${expression(base)} $values.${path}${fixed ? ` ${expression(fixed)}` : ""} | toJson }}` as unknown as typeof base,
  shutdownSecondsPlus: (seconds) =>
    `{{ add $values.shutdownDelaySeconds $values.shutdownTimeoutSeconds ${seconds} | toJson }}` as unknown as number,
};

/**
 * A lookup finds nothing under `helm template`, whose output may go to kubectl, which would run a hook at once.
 * Every cluster has this role.
 */
const HAS_CLUSTER = "(lookup `rbac.authorization.k8s.io/v1` `ClusterRole` `` `cluster-admin`)";

export function ifHookRuns<T>(items: T[]): T[] {
  const is = (text: string): string => condition({ value: "uninstallHook", is: text });
  return block(`if or ${is("always")} (and ${is("auto")} ${HAS_CLUSTER})`, items);
}

/**
 * The templates have their own defaults, because `helm upgrade --reuse-values` leaves out those of values that the
 * installed chart did not have yet. Helm drops a null only where the chart has a default, so they also drop the others.
 */
export const HELPERS = `{{- define "rouse.dropNulls" }}
{{- range $key, $value := . }}
{{- if kindIs "invalid" $value }}{{ $_ := unset $ $key }}{{ end }}
{{- if kindIs "map" $value }}{{ include "rouse.dropNulls" $value }}{{ end }}
{{- end }}
{{- end }}

{{- define "rouse.values" }}
{{- $given := .Values | toJson | fromJson }}
{{- include "rouse.dropNulls" $given }}
{{- mergeOverwrite (fromJson \`${JSON.stringify(DEFAULT_VALUES)}\`) $given | toJson }}
{{- end }}
`;

/** A template of objects and lines of text. An action that ends in `toJson` gives a whole value, so it loses its quotes. */
export function template(parts: unknown[]): string {
  const body = parts
    .map((part) => (typeof part === "string" ? `${part}\n` : toYaml(part)))
    .join("")
    .replace(/(?:-|directive-\S+:) "(\{\{- .* \}\})"$/gm, "$1")
    .replace(/"(\{\{ .* \| toJson \}\})"$/gm, "$1");
  return `{{- $values := include "rouse.values" . | fromJson }}\n{{- if $values.enabled }}\n${body}${END}\n`;
}
