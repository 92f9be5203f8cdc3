import { expect, test } from "bun:test";
import { StreamTable } from "../../../src/http/http2/stream-table.ts";

function filled(count) {
  const table = new StreamTable();
  const streams = Array.from({ length: count }, (_, index) => ({ id: 2 * index + 1 }));
  for (const stream of streams) table.add(stream);
  return { table, streams };
}

test("streams are found by identifier, also when there are more than slots", () => {
  const { table, streams } = filled(300);
  const kept = streams.filter(({ id }) => id % 3 === 0);
  for (const stream of streams) if (!kept.includes(stream)) table.remove(stream);
  for (let id = 0; id < 700; id++) expect(table.get(id)).toBe(kept.find((stream) => stream.id === id));
  expect(table.size).toBe(kept.length);
  expect(new Set(table.values())).toEqual(new Set(kept));
});

test("a stream that is removed during a walk is not visited", () => {
  const { table, streams } = filled(300);
  const visited = [];
  for (const stream of table.values()) {
    visited.push(stream);
    for (const other of streams.splice(0)) table.remove(other);
  }
  expect([visited.length, table.size]).toEqual([1, 0]);
});
