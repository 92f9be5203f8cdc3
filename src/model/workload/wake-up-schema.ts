// Replicas tell each other of wake-ups in the same form in which the admin API shows them.
import { z } from "zod";
import type { WakeCause, WakeUp } from "./wake-up.ts";

const causeSchema: z.ZodType<WakeCause> = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("request"), host: z.string(), path: z.string(), client: z.string(), agent: z.string() }),
  z.object({ kind: z.literal("connection"), service: z.string(), port: z.number(), client: z.string() }),
  z.object({ kind: z.literal("schedule"), entry: z.string() }),
  z.object({ kind: z.literal("command"), until: z.string() }),
  z.object({ kind: z.literal("dependent"), name: z.string() }),
  z.object({ kind: z.literal("prediction"), pattern: z.string() }),
  z.object({ kind: z.literal("other"), reason: z.string() }),
]);

export const wakeUpSchema: z.ZodType<WakeUp> = z.object({
  atMs: z.number(),
  cause: causeSchema.optional(),
  readyAfterMs: z.number().optional(),
});
