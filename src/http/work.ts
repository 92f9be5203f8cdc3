// One thread serves every connection, so none may keep it for long. A read's size says little about its cost: half a
// megabyte is one piece of a body, or 80,000 chunks. Decoders therefore count work, and stop when their budget is spent.
// A unit is one line, chunk or frame, and takes well under a microsecond.

/** The work that a decoder may still do in this turn of the event loop. */
export interface WorkBudget {
  work: number;
}

/** The cost of routing and forwarding a head, beside that of reading its fields. */
export const HEAD_WORK = 32;
export const UNLIMITED_WORK = 2 ** 30;
