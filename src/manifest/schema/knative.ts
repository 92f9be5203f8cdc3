import { z } from "zod";
import { DEFAULT_TIMEOUT_SECONDS } from "../../model/defaults.ts";
import { MAX_CONTAINER_CONCURRENCY, MAX_TIMEOUT_SECONDS } from "../ranges.ts";
import {
  annotations,
  dnsLabel,
  dnsLabelOrEmpty,
  dnsSubdomain,
  dnsSubdomainOrEmpty,
  each,
  fields,
  flag,
  hostLabel,
  hostLabelOrEmpty,
  labels,
  opaque,
  stored,
  text,
} from "./parts.ts";
import { containers, POD_FIELDS } from "./pod.ts";

const MAX_TRAFFIC_TARGETS = 100;
const WEEK_SECONDS = 7 * 86_400;

function upTo(max: number, description: string): z.ZodType {
  return z.int().min(0).max(max).describe(description);
}

export const revisionSpec = fields(
  {
    ...POD_FIELDS,
    containerConcurrency: stored(
      upTo(MAX_CONTAINER_CONCURRENCY, "The most requests that one instance gets at a time. 0 means no limit."),
      0,
    ),
    timeoutSeconds: stored(
      upTo(MAX_TIMEOUT_SECONDS, "From a request's arrival until its response starts, queueing included."),
      DEFAULT_TIMEOUT_SECONDS,
    ),
    responseStartTimeoutSeconds: upTo(WEEK_SECONDS, "From reaching an instance until the response starts. 0 is off."),
    idleTimeoutSeconds: upTo(WEEK_SECONDS, "How long a request may move no byte in either direction. 0 is off."),
  },
  { containers },
);

const METADATA_FIELDS = { labels, annotations, ...each(text, "generateName creationTimestamp") };

const template = fields(
  {
    metadata: fields({
      ...METADATA_FIELDS,
      name: hostLabelOrEmpty,
      namespace: dnsLabelOrEmpty,
      finalizers: z.array(text),
    }),
  },
  { spec: revisionSpec },
).describe("The next revision. Any change to it makes a new one.");

export const trafficTarget = fields({
  percent: upTo(100, "This entry's share of the requests."),
  tag: hostLabelOrEmpty.describe("Gives this entry a host of its own, TAG-NAME.NAMESPACE.DOMAIN."),
  ...each(dnsSubdomainOrEmpty, "revisionName configurationName"),
  latestRevision: flag.describe("Follows the latest Ready revision."),
  url: text.describe("In status only."),
});

export const traffic = z.array(trafficTarget).max(MAX_TRAFFIC_TARGETS);

const reference = fields({ apiVersion: text, group: text, namespace: dnsLabel }, { kind: text, name: dnsLabel });

/** The shape of each kind's spec. The CRDs and `rouse check` are both made from these. */
export const SPECS = {
  Service: fields({ traffic: stored(traffic, [{ latestRevision: true, percent: 100 }]) }, { template }),
  Configuration: fields({}, { template }),
  Revision: revisionSpec,
  Route: fields({}, { traffic }),
  DomainMapping: fields({ tls: fields({}, { secretName: dnsSubdomain }) }, { ref: reference }),
};

export type KnativeKind = keyof typeof SPECS;

/** Metadata that the API server fills in, and an export carries. */
const SERVER_FIELDS = each(
  z.unknown(),
  `uid resourceVersion generation selfLink managedFields ownerReferences finalizers deletionTimestamp
  deletionGracePeriodSeconds fieldOwners`,
);

function objectSchema(name: z.ZodType, spec: z.ZodType): z.ZodType {
  const metadata = fields({ ...METADATA_FIELDS, ...SERVER_FIELDS, namespace: dnsLabel }, { name });
  return fields({ ...each(text, "apiVersion kind"), status: opaque }, { metadata, spec });
}

export const OBJECTS: Record<KnativeKind, z.ZodType> = {
  Service: objectSchema(hostLabel, SPECS.Service),
  Configuration: objectSchema(hostLabel, SPECS.Configuration),
  Revision: objectSchema(hostLabel, SPECS.Revision),
  Route: objectSchema(hostLabel, SPECS.Route),
  DomainMapping: objectSchema(dnsSubdomain, SPECS.DomainMapping),
};
