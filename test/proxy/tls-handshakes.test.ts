import { expect, test } from "bun:test";
import { connect } from "bun";
import { until } from "./support/rig.ts";
import { startTlsRig } from "./support/tls-rig.ts";

test("a handshake that is dropped because too many are unfinished is counted and logged", async () => {
  await using rig = await startTlsRig();
  using silent = new DisposableStack();
  let closed = 0;
  const socket = { data() {}, close: () => closed++ };
  for (let count = 0; count <= 4_096; count++) {
    silent.use(await connect({ hostname: "127.0.0.1", port: rig.tlsPort, socket }));
  }
  await until(() => closed === 1);
  expect([rig.proxy.counters().failures, rig.warnings.length]).toEqual([{ "handshake-limit": 1 }, 1]);
});
