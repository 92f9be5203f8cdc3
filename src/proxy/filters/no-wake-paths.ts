import type { RevisionQueue } from "../../activator/revision-queue.ts";
import { pathOf } from "../../router/request.ts";
import type { Filter, Reply } from "./filter.ts";

const ASLEEP: Reply = { kind: "reply", status: 200, headers: [], text: "Asleep.\n" };

/** Lets an uptime monitor ask for these paths without waking the revision or keeping it awake. */
export function noWakePaths({ settings }: RevisionQueue): Filter | undefined {
  const paths = settings.noWakePaths;
  if (paths.length === 0) return undefined;
  return {
    onRequest(request): undefined {
      if (paths.includes(pathOf(request.head.target))) request.replyWhileAsleep = ASLEEP;
    },
  };
}
