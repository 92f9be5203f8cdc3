import { z } from "zod";
import { count, each, fields, flag, text } from "./parts.ts";

/** Like `fields`, but allows unknown ones, because other controllers may add their own. */
function open(...shapes: Parameters<typeof fields>): z.ZodType {
  return fields(...shapes).loose();
}

const condition = open(each(text, "reason message severity lastTransitionTime"), {
  type: text,
  status: z.enum(["True", "False", "Unknown"]),
});
const target = open(
  { ...each(text, "tag configurationName url"), latestRevision: flag, percent: count.max(100) },
  { revisionName: text },
);

const FIELDS = {
  ...each(text, "url latestCreatedRevisionName latestReadyRevisionName"),
  ...each(count, "observedGeneration actualReplicas desiredReplicas"),
  ...each(z.array(open(each(text, "name imageDigest"))), "containerStatuses initContainerStatuses"),
  conditions: z.array(condition),
  annotations: z.record(text, text),
  address: open({ url: text }),
  traffic: z.array(target),
};

/**
 * The status of any of Knative's kinds. The API server stores whatever is written there, so a field of the wrong shape
 * reads as absent, and the object's plan then writes it anew.
 */
export const knativeStatus = z
  .looseObject(
    Object.fromEntries(Object.entries(FIELDS).map(([name, schema]) => [name, schema.optional().catch(undefined)])),
  )
  .optional()
  .catch(undefined);
