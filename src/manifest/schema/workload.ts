import { z } from "zod";
import { annotations, count, dnsLabel, dnsSubdomain, each, text } from "./parts.ts";

const probeTimes = z.looseObject(
  each(count.optional(), "initialDelaySeconds periodSeconds successThreshold failureThreshold"),
);
const workloadContainers = z.array(
  z.looseObject({
    ...each(text.optional(), "name image"),
    ...each(probeTimes.optional(), "startupProbe readinessProbe livenessProbe"),
  }),
);

/** As much of a Deployment or StatefulSet as we read. */
export const workload = z.looseObject({
  metadata: z.looseObject({ name: dnsSubdomain, namespace: dnsLabel.optional(), annotations: annotations.optional() }),
  spec: z
    .looseObject({
      template: z
        .looseObject({
          metadata: z.looseObject({ annotations: annotations.optional() }).optional(),
          spec: z
            .looseObject({ containers: workloadContainers, initContainers: workloadContainers.optional() })
            .optional(),
        })
        .optional(),
    })
    .optional(),
});
