import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { Agent, request } from "node:http";
import { Random } from "../support/fuzz.ts";
import { HOST, Rig, until } from "./support/rig.ts";

const SOURCE = randomBytes(2 * 1024 * 1024);

function echo(incoming, response) {
  incoming.on("error", () => {});
  incoming.pipe(response);
}

/** Resolves to the response's body, or to nothing if it was cut. */
function send(port, agent, path, body, random) {
  const headers = { Host: HOST, ...(random.oneIn(2) && { "Content-Length": body.length }) };
  const outgoing = request({ host: "127.0.0.1", port, agent, path, method: random.pick(["PUT", "POST"]), headers });
  const half = random.below(body.length);
  outgoing.write(body.subarray(0, half));
  return new Promise((resolve) => {
    outgoing.on("error", () => resolve());
    outgoing.on("response", (response) =>
      response
        .toArray()
        .then(Buffer.concat)
        .then(resolve, () => resolve()),
    );
    setTimeout(() => {
      if (path === "/leave") resolve(void outgoing.destroy());
      else outgoing.end(body.subarray(half));
    }, random.below(5));
  });
}

test("among clients that leave, every other request gets its own bytes back, and nothing stays counted", async () => {
  await using rig = await Rig.start({ settings: { containerConcurrency: 3 } });
  const slots = [await rig.app(echo), await rig.app(echo)];
  const agent = new Agent({ keepAlive: true });
  const client = async (_, seed) => {
    const random = new Random(seed + 1);
    for (let round = 0; round < 25; round++) {
      const start = random.below(SOURCE.length / 2);
      const body = SOURCE.subarray(start, start + 1 + random.below(random.pick([100, 100_000, 1_000_000])));
      const path = random.pick(["/", "/", "/", "/leave"]);
      const received = await send(rig.port, agent, path, body, random);
      if (path === "/") expect(received?.equals(body)).toBe(true);
    }
  };
  await Promise.all(Array.from({ length: 16 }, client));
  agent.destroy();
  await rig.settled();
  await until(() => rig.proxy.counters().connections === 0);
  expect(slots.map((slot) => slot.inFlight)).toEqual([0, 0]);
});
