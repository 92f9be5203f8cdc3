/** Memory that one request or connection holds. */
export interface MemoryUse {
  readonly bytes: number;
  /** What it counts against: a revision or route, or the name of a kind of memory that belongs to neither. */
  readonly group: object | string;
  /** Gets the memory back, and reports why. */
  drop(): void;
}

/**
 * Frees memory until the rest fits in `limitBytes`. So that whoever filled the memory pays, it always drops the largest
 * use of the group that holds most. Of equal ones, the later in the list goes first.
 */
export function shed(uses: readonly MemoryUse[], limitBytes: number): void {
  const smallestFirst = uses.toSorted((a, b) => a.bytes - b.bytes);
  const groups = [...Map.groupBy(smallestFirst, ({ group }) => group).values()].map((own) => ({
    own,
    bytes: sumOf(own),
  }));
  for (let total = sumOf(groups); total > limitBytes; ) {
    const heaviest = groups.reduce((a, b) => (b.bytes > a.bytes ? b : a));
    const largest = heaviest.own.pop() as MemoryUse;
    heaviest.bytes -= largest.bytes;
    total -= largest.bytes;
    largest.drop();
  }
}

function sumOf(parts: readonly { bytes: number }[]): number {
  return parts.reduce((sum, { bytes }) => sum + bytes, 0);
}
