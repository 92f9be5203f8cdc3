import { asSent } from "../../../../http/grammar.ts";
import type { Canary } from "../../../../model/routing/canary.ts";
import { compileExpression } from "../../../../model/routing/expression.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import { hashAffinity, nginxAffinity } from "../policy/affinity.ts";
import type { NginxReader } from "../reader.ts";

export interface CanarySettings {
  /** From 0 to 100. */
  percent: number;
  canary: Canary;
}

/** Reads all that a canary Ingress has a say in. It takes everything else from its main Ingress. */
export function canarySettings(reader: NginxReader): CanarySettings {
  // As in ingress-nginx, a total can only be raised.
  const total = Math.max(100, reader.integer("canary-weight-total") ?? 100);
  const legacy = reader.choice("affinity-canary-behavior", ["sticky", "legacy"]) === "legacy";
  return {
    percent: 100 * Math.min(1, (reader.integer("canary-weight") ?? 0) / total),
    canary: {
      header: headerRule(reader),
      cookie: reader.text("canary-by-cookie")?.toLowerCase(),
      affinity: legacy ? nginxAffinity(reader).affinity : hashAffinity(reader),
      sharesCookie: !legacy,
    },
  };
}

function headerRule(reader: NginxReader): Canary["header"] {
  // nginx reads the header through a variable, in whose name `_` stands for `-`.
  const name = reader.text("canary-by-header")?.toLowerCase().replaceAll("_", "-");
  const [value, pattern] = ["value", "pattern"].map((part) => {
    const text = reader.text(`canary-by-header-${part}`);
    return text && asSent(text);
  });
  if (name === undefined) return undefined;
  if (value !== undefined || pattern === undefined) return { name, value };
  const compiled = compileExpression(pattern);
  if (typeof compiled !== "string") return { name, pattern };
  reader.differs("canary-by-header-pattern", `no request matches it (${compiled}); write it in RE2's syntax`);
  return undefined;
}

/** Without `canary: "true"` the other canary annotations do nothing, and Flagger leaves them so between releases. */
export function notCanary(reader: NginxReader): PolicyPart {
  reader.flag("canary");
  reader.markRead(...reader.unread().filter((name) => name.startsWith("canary-")));
  return {};
}
