import { afterAll, beforeAll, expect, test } from "bun:test";
import { createHash, randomBytes } from "node:crypto";
import { eventually, HANG_MS } from "../support/eventually.ts";
import { isAlive } from "../support/processes.ts";
import { ASLEEP, becomes } from "../support/reports.ts";
import { tally, times } from "../support/request.ts";
import { serve } from "../support/standalone.ts";
import { APP, localApp, sleeper } from "../support/workload.ts";

/** Each instance takes the next free number, and starts that many seconds late. */
const STAGGERED = `n=0; until mkdir turn-$n 2>/dev/null; do n=$((n + 1)); done; sleep $n; exec "${process.execPath}" "${APP}"`;

let gateway = {};
beforeAll(async () => {
  gateway = await serve([
    sleeper("burst", localApp({ START_DELAY_MS: 1_000 }), { scaling: { "max-scale": 3 } }),
    sleeper("lingering", localApp({ LINGER_MS: HANG_MS })),
    sleeper("early", localApp({ START_DELAY_MS: 1_000 }, { readinessProbe: { exec: { command: ["true"] } } })),
    sleeper("limited", { command: ["sh", "-c", STAGGERED] }, { containerConcurrency: 40, scaling: { "max-scale": 4 } }),
    sleeper("draining", localApp(), {
      containerConcurrency: 1,
      scaling: { "max-scale": 3, "target-utilization-percentage": 100 },
    }),
  ]);
});
afterAll(() => gateway[Symbol.asyncDispose]());

const revision = (name) => () => gateway.revision(`${name}-00001`);

async function expectUploadToArriveOnce(name) {
  const body = randomBytes(2 ** 20);
  const { status, json } = await gateway.request(name, "/", { method: "POST", body });
  expect(status).toBe(200);
  expect(json).toMatchObject({ requests: 1, bodySha256: createHash("sha256").update(body).digest("hex") });
  return json;
}

test.concurrent("500 simultaneous requests from zero all get 200, and the workload returns to zero", async () => {
  await becomes(revision("burst"), { ready: "True", ...ASLEEP });
  const answers = await times(500, () => gateway.request("burst"));
  expect(tally(answers.map(({ status }) => status))).toEqual({ 200: 500 });
  await becomes(revision("burst"), { ready: "True", inFlight: 0, queued: 0, ...ASLEEP });
  expect([...new Set(answers.map(({ json }) => json.pid))].filter(isAlive)).toEqual([]);
});

test.concurrent("an upload while the last instance is terminating goes to a new one, intact and once", async () => {
  const first = await gateway.request("lingering");
  await becomes(revision("lingering"), { instances: [{ state: "terminating" }] });
  expect((await expectUploadToArriveOnce("lingering")).instance).not.toBe(first.json.instance);
});

test.concurrent("an upload waits for an instance that is called ready before it listens", async () => {
  await expectUploadToArriveOnce("early");
});

test.concurrent("no instance gets more than its limit, and late ones take from the queue", async () => {
  const answers = times(150, () => gateway.request("limited", "/hold"));
  const { instances } = await becomes(revision("limited"), { inFlight: 150, queued: 0 });
  expect(instances.filter(({ inFlight }) => inFlight >= 30 && inFlight <= 40)).toHaveLength(4);
  for (const { address, inFlight } of instances) {
    await becomes(async () => (await fetch(`http://${address}`)).json(), {
      inFlight: inFlight + 1,
      peak: inFlight + 1,
    });
    await fetch(`http://${address}/release`);
  }
  expect(tally((await answers).map(({ status }) => status))).toEqual({ 200: 150 });
});

test.concurrent("scale-down removes the idle instances and keeps the busy one", async () => {
  const answers = times(3, () => gateway.request("draining", "/hold"));
  const [idle, busy, alsoIdle] = (await becomes(revision("draining"), { inFlight: 3 })).instances;
  async function release({ address }) {
    await eventually(async () => expect((await (await fetch(`http://${address}`)).json()).inFlight).toBe(2));
    await fetch(`http://${address}/release`);
  }
  await Promise.all([idle, alsoIdle].map(release));
  await becomes(revision("draining"), { instances: [{ name: busy.name, state: "ready", inFlight: 1 }] });
  await release(busy);
  expect(tally((await answers).map(({ status }) => status))).toEqual({ 200: 3 });
});
