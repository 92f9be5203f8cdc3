// One thread serves every connection, so none may keep it for long. A read's size says little about its cost: half a
// megabyte is one piece of a body, or 80,000 chunks. Decoders therefore count work, and stop when their budget is spent.
// A unit is one line, chunk or frame, and takes well under a microsecond.

/** What a decoder may still do in this turn of the event loop. */
export interface Budget {
  work: number;
}

/** Routing and forwarding a head, beside reading its fields. */
export const HEAD_WORK = 32;
export const UNLIMITED_WORK = 2 ** 30;

const CONNECTION_WORK = 8_192;
/** Once the connections have done this much together, each further one gets only enough for an ordinary request. */
const TURN_WORK = 16_384;
const LEAST_WORK = 128;
/** Quiet turns are counted as one until they have done this much, which spares them a callback each. */
const QUIET_WORK = 1_024;

/** A connection with input left over. */
export interface Postponed {
  continueReading(work: number): void;
}

/** Changes when budgets may be renewed. */
export let turn = 0;
let spentWork = 0;
let waiting: Postponed[] = [];
let scheduled = false;

/** The budget of a connection that has not read in this turn yet. */
export function freshWork(): number {
  return spentWork < TURN_WORK ? CONNECTION_WORK : LEAST_WORK;
}

export function noteWork(work: number): void {
  spentWork += work;
  if (spentWork >= QUIET_WORK) scheduleTurn();
}

export function waitForTurn(connection: Postponed): void {
  waiting.push(connection);
  scheduleTurn();
}

function scheduleTurn(): void {
  if (!scheduled) setImmediate(nextTurn);
  scheduled = true;
}

function nextTurn(): void {
  const due = waiting;
  const share = Math.max(LEAST_WORK, Math.floor(CONNECTION_WORK / Math.max(1, due.length)));
  waiting = [];
  scheduled = false;
  spentWork = 0;
  turn++;
  for (const connection of due) connection.continueReading(share);
}
