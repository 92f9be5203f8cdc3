import { ANNOTATIONS, AUTOSCALING_PREFIX, LABELS, legacySpelling } from "../../../manifest/names.ts";
import { HOST_NAMESPACES, INJECTED_VARIABLES } from "../../../manifest/pod-rules.ts";
import { describeRange, MAY_BE_EMPTY, numberSyntax, RANGES, type Range } from "../../../manifest/ranges.ts";
import { KNATIVE_RESOURCES } from "./crds.ts";
import { type InstallObject, object, type Values } from "./values.ts";

const API_VERSION = "admissionregistration.k8s.io/v1";
const DURATION_SYNTAX = "^[+-]?(0|(([0-9]+([.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$";

interface Validation {
  expression: string;
  message: string;
}

/** A CEL expression for the annotations of the object's template, or for its own if it has no template. */
const settingsOf = (root: string): string =>
  `(has(${root}.spec.template) ? ${root}.spec.template : ${root}).?metadata.?annotations.orValue({})`;

/** Only what a request changes is checked, so an object that predates the policy can still be labelled or deleted. */
const VARIABLES = {
  own: "object.metadata.?annotations.orValue({})",
  oldOwn: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})",
  changedOwn: "variables.own.filter(k, !(k in variables.oldOwn) || variables.oldOwn[k] != variables.own[k])",
  settings: settingsOf("object"),
  oldSettings: `oldObject == null ? {} : ${settingsOf("oldObject")}`,
  changedSettings:
    "variables.settings.filter(k, !(k in variables.oldSettings) || variables.oldSettings[k] != variables.settings[k])",
  pod: "oldObject != null && oldObject.spec == object.spec ? dyn({}) : object.spec.?template.?spec.orValue(object.spec)",
  containers: "variables.pod.?containers.orValue([]) + variables.pod.?initContainers.orValue([])",
};

function inRange(text: string, range: Range): string {
  const { type, min, max, whole } = range;
  if (type === "number") {
    return `${text}.matches('${numberSyntax(range)}') && double(${text}) >= double(${min}) && double(${text}) <= double(${max})`;
  }
  const value = `duration(${text})`;
  const bounds = `${value} >= duration('${min}ms') && ${value} <= duration('${max}ms')`;
  return `${text}.matches('${DURATION_SYNTAX}') && ${bounds}${whole ? ` && ${value}.getMilliseconds() % 1000 == 0` : ""}`;
}

function annotationRule([name, range]: [string, Range]): Validation {
  const [changed, all] = name === ANNOTATIONS.rolloutDuration ? ["changedOwn", "own"] : ["changedSettings", "settings"];
  const spellings = JSON.stringify([...new Set([name, legacySpelling(name)])]).replaceAll('"', "'");
  const value = `variables.${all}[k]`;
  const orEmpty = MAY_BE_EMPTY.includes(name) ? ` || ${value} == ''` : "";
  return {
    expression: `variables.${changed}.all(k, !(k in ${spellings})${orEmpty} || ${inRange(value, range)})`,
    message: `annotation ${name} must be ${describeRange(range)}`,
  };
}

function scaleBound(name: string): string {
  return `int(variables.settings[?'${name}'].or(variables.settings[?'${legacySpelling(name)}']).orValue('0'))`;
}

const RULES: Validation[] = [
  {
    expression: `object.kind in ['Revision', 'DomainMapping'] || !variables.changedOwn.exists(k, k.startsWith('${AUTOSCALING_PREFIX}'))`,
    message: `${AUTOSCALING_PREFIX}* annotations belong in spec.template.metadata.annotations`,
  },
  ...Object.entries(RANGES).map(annotationRule),
  {
    expression:
      `!variables.changedSettings.exists(k, k.startsWith('${AUTOSCALING_PREFIX}')) || ` +
      `${scaleBound(ANNOTATIONS.maxScale)} == 0 || ${scaleBound(ANNOTATIONS.maxScale)} >= ${scaleBound(ANNOTATIONS.minScale)}`,
    message: `annotation ${ANNOTATIONS.maxScale} must be 0, or at least min-scale`,
  },
  {
    expression: `object.metadata.?labels[?'${LABELS.visibility}'].orValue('') in ['', 'cluster-local']`,
    message: `label ${LABELS.visibility} must be cluster-local`,
  },
  {
    expression: `variables.containers.all(c, c.?env.orValue([]).all(e, !(e.name in ['${INJECTED_VARIABLES.join("', '")}'])))`,
    message: `env: ${INJECTED_VARIABLES.join(", ")} are set by Rouse`,
  },
  {
    expression:
      "variables.pod.?containers.orValue([]).all(c, c.?env.orValue([]).all(e, e.name != 'PORT') || " +
      "(size(variables.pod.containers) > 1 && size(c.?ports.orValue([])) == 0))",
    message: "env: PORT is set by Rouse; choose it with ports[0].containerPort",
  },
  {
    expression: "object.spec.?ref[?'namespace'].orValue(request.namespace) == request.namespace",
    message: "spec.ref.namespace must be the DomainMapping's own namespace",
  },
];

const NO_HOST_ACCESS: Validation = {
  expression: [
    ...HOST_NAMESPACES.map((name) => `!variables.pod.?${name}.orValue(false)`),
    "variables.pod.?volumes.orValue([]).all(v, !has(v.hostPath))",
    "variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))",
  ].join(" && "),
  message: `${HOST_NAMESPACES.join(", ")}, hostPath and privileged need Rouse to be installed with --allow-host-access`,
};

/**
 * Makes the checks that a CRD's own rules cannot, since those see neither annotations nor the installation's options.
 */
export function admissionPolicy(values: Values): InstallObject[] {
  const name = `${values.namespace}-knative`;
  const served = {
    key: "kubernetes.io/metadata.name",
    operator: "In",
    values: values.each("namespaces", (each) => [each]),
  };
  const binding = (scope: object): InstallObject =>
    object(
      API_VERSION,
      "ValidatingAdmissionPolicyBinding",
      { name },
      { spec: { policyName: name, validationActions: ["Deny"], ...scope } },
    );
  const spec = {
    failurePolicy: "Fail",
    matchConstraints: {
      resourceRules: [{ ...KNATIVE_RESOURCES, apiVersions: ["*"], operations: ["CREATE", "UPDATE"] }],
    },
    variables: Object.entries(VARIABLES).map(([variable, expression]) => ({ name: variable, expression })),
    validations: [...RULES, ...values.unless("allowHostAccess", [NO_HOST_ACCESS])],
  };
  return [
    object(API_VERSION, "ValidatingAdmissionPolicy", { name }, { spec }),
    ...values.when("namespaces", [binding({ matchResources: { namespaceSelector: { matchExpressions: [served] } } })]),
    ...values.unless("namespaces", [binding({})]),
  ];
}
