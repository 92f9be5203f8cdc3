// Shares the serving thread among connections. In each turn of the event loop a connection gets a budget of work (see
// `http/work.ts`), and input that is left when the budget is spent waits for the next turn.

const CONNECTION_WORK = 8_192;
/** Once the connections have done this much together, each further one gets only enough for an ordinary request. */
const TURN_WORK = 16_384;
const LEAST_WORK = 128;
/** Turns with little work count as one until they have done this much together, which saves a callback for each. */
const QUIET_WORK = 1_024;

/** A connection with input left over. */
export interface Postponed {
  continueReading(work: number): void;
}

/** The number of the current turn. A connection's budget is renewed when this changes. */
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
