import type { RevisionQueue } from "../../activator/revision-queue.ts";
import { findNamed } from "../../http/field.ts";
import { isGrpc, type RequestHead } from "../../http/head.ts";
import { canonicalPath, encodePath, isPlain, MAX_AMBIGUOUS_LENGTH, readingsOf } from "../../router/path.ts";
import { pathOf } from "../../router/request.ts";
import { isAuthCall } from "../auth-services/depth.ts";
import { NO_STORE } from "../no-store.ts";
import type { Filter, NoWake, Reply } from "./filter.ts";

/** Caches must not store this reply, or they would go on giving it in place of the workload's own. */
const OK_WHILE_ASLEEP: Reply = { kind: "reply", status: 200, headers: [], fixed: [NO_STORE], text: "Asleep.\n" };

/** Lets monitors and crawlers send requests that neither wake the revision nor keep it awake. */
export function noWake({ settings }: RevisionQueue): Filter | undefined {
  const { noWakeAgents = [] } = settings;
  const entries = settings.noWakePaths.map(encodePath);
  if (entries.length + noWakeAgents.length === 0) return undefined;
  const exact = entries.filter((entry) => !entry.endsWith("/*"));
  const prefixes = entries.filter((entry) => entry.endsWith("/*")).map((entry) => entry.slice(0, -1));

  const classify = (head: RequestHead): NoWake | undefined => {
    const path = entries.length > 0 ? canonicalPath(pathOf(head.target)) : "";
    if (exact.includes(path)) return { takesSlot: false, replyWhileAsleep: isGrpc(head) ? undefined : OK_WHILE_ASLEEP };
    const agent = noWakeAgents.length > 0 ? agentOf(head) : "";
    // Agents come before prefixes, so that a crawler is never told 200 for a page that it was not given.
    if (noWakeAgents.some((part) => agent.includes(part))) return { takesSlot: true };
    if (!prefixes.some((prefix) => isBelow(prefix, path))) return undefined;
    return { takesSlot: true, replyWhileAsleep: mayBeMonitor(head) ? OK_WHILE_ASLEEP : undefined };
  };
  return {
    onRequest(request): undefined {
      const found = classify(request.head);
      // A call to an auth service always wakes it, because the 200 that stands in for a sleeper would admit the client.
      if (found !== undefined && !isAuthCall(request.head)) request.noWake = found;
    },
  };
}

/** `prefix` ends in a slash. A path that some server would read as leaving it, such as `/static/../a`, is not below. */
function isBelow(prefix: string, path: string): boolean {
  if (!path.startsWith(prefix)) return false;
  const rest = path.slice(prefix.length - 1);
  if (prefix === "/" || isPlain(rest)) return true;
  return rest.length <= MAX_AMBIGUOUS_LENGTH && readingsOf(rest)?.climbs === false;
}

/**
 * A prefix covers pages, files and APIs, and those who ask for them would take a 200 for the real thing. Browsers and
 * the search engines' crawlers all call themselves Mozilla.
 */
function mayBeMonitor(head: RequestHead): boolean {
  return (head.method === "GET" || head.method === "HEAD") && !agentOf(head).startsWith("mozilla/");
}

function agentOf({ fields }: RequestHead): string {
  return findNamed(fields, "user-agent")?.value.toLowerCase() ?? "";
}
