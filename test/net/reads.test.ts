import { afterAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { connect, listen } from "bun";
import { freeRead, receiveInBulk } from "../../src/net/reads.ts";
import { Wire } from "../../src/net/wire.ts";
import { tempFolder } from "../support/temp-folder.ts";

const READ = 256 * 1024;
const folder = tempFolder();
afterAll(folder[Symbol.dispose]);

/** A file stands in for a socket, since how much waits in a socket cannot be chosen. */
function waiting(bytes) {
  writeFileSync(folder.pathOf("waiting"), bytes);
  return opened(folder.pathOf("waiting"));
}

function opened(path) {
  const fd = openSync(path, "r");
  return { fd, [Symbol.dispose]: () => closeSync(fd) };
}

/** Gives a wire one large read. Returns what its reader got after that. `keeps` is asked about each read. */
function receive(socket, keeps = () => false) {
  const parts = [];
  const closes = [];
  const reader = {
    received(bytes) {
      const kept = keeps(parts.length, wire);
      parts.push(kept ? bytes : Buffer.from(bytes));
      if (!kept) freeRead(bytes);
    },
    closed: (failed) => closes.push(failed),
  };
  const wire = new Wire({ pause() {}, terminate() {} }, reader);
  receiveInBulk(wire, Buffer.alloc(READ), socket);
  return { parts: parts.slice(1), closes };
}

test.each([0, 100, READ - 1, READ, 3 * READ + 100])("%d waiting bytes arrive whole and in order", (length) => {
  const bytes = randomBytes(length);
  using socket = waiting(bytes);
  const { parts, closes } = receive(socket);
  expect([Buffer.concat(parts).equals(bytes), closes]).toEqual([true, []]);
});

test("a read that is kept is never overwritten", () => {
  const bytes = randomBytes(4 * READ);
  using socket = waiting(bytes);
  const { parts } = receive(socket, (index) => index === 2);
  expect(parts.length).toBe(2);
  expect(Buffer.concat([...parts, ...receive(socket).parts]).equals(bytes)).toBe(true);
});

test.each(["pause", "reset"])("nothing is read after a %s", (action) => {
  using socket = waiting(Buffer.alloc(4 * READ));
  expect(receive(socket, (index, wire) => index === 1 && wire[action]()).parts.length).toBe(1);
});

test("other connections get their turn", () => {
  using socket = waiting(Buffer.alloc(20 * READ));
  expect(receive(socket).parts.length).toBe(8);
});

test("a read that fails closes the wire as failed", () => {
  using unreadable = opened(folder.path);
  expect(receive(unreadable)).toEqual({ parts: [], closes: [true] });
});

test("a socket with nothing to read neither blocks nor fails", async () => {
  using server = listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  using socket = await connect({ hostname: "127.0.0.1", port: server.port, socket: { data() {} } });
  expect(receive(socket)).toEqual({ parts: [], closes: [] });
});
