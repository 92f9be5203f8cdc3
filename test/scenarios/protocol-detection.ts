import { describe, expect, test } from "bun:test";
import { credentials } from "@grpc/grpc-js";
import { Echo } from "../support/grpc.ts";
import { healthProbe, quick, stepsOn } from "./stage.ts";

const STARTS = [
  ["listens at once", "prompt", {}],
  ["refuses for a moment", "moment", { START_DELAY_MS: 130 }],
  ["refuses for a while", "while", { START_DELAY_MS: 1_700 }],
  ["resets at first", "reset", { RESET_MS: 1_500 }],
  ["is silent at first", "silent", { SILENT_MS: 1_500 }],
];
const ASLEEP_AT_FIRST = { scaling: { "initial-scale": 0 } };

export function protocolDetection(stage) {
  const { release } = stepsOn(stage);

  describe("protocol detection has no race", () => {
    for (const [PROTOCOL, httpVersion] of Object.entries({ h2c: "2.0", http1: "1.1" })) {
      test.concurrent.each(STARTS)(`a workload that %s is found to speak ${PROTOCOL}`, async (_, start, env) => {
        const name = `${PROTOCOL}-${start}`;
        await release(quick(name, stage.app({ PROTOCOL, ...env }), ASLEEP_AT_FIRST));
        expect(await stage.request(name)).toMatchObject({ status: 200, json: { httpVersion, requests: 1 } });
        expect((await stage.revision(`${name}-00001`)).instances).toMatchObject([{ protocol: PROTOCOL }]);
      });
    }

    test.concurrent.each([
      ["no probe", "both", {}],
      ["an HTTP probe", "both-probed", { readinessProbe: healthProbe("ready") }],
    ])("a workload that speaks both, with %s, gets gRPC over HTTP/2", async (_, name, fields) => {
      await release(quick(name, stage.app({ PROTOCOL: "both", RESET_MS: 500 }, fields), ASLEEP_AT_FIRST));
      const options = { "grpc.default_authority": stage.hostOf(name), "grpc.enable_http_proxy": 0 };
      const client = new Echo(stage.address, credentials.createInsecure(), options);
      let versions = [];
      const reply = await new Promise((resolve) => {
        const call = client.Say({ text: "hello" }, (error, note) => resolve(error ?? note));
        call.on("metadata", (metadata) => {
          versions = metadata.get("x-http-version");
        });
      });
      client.close();
      expect({ reply, versions }).toEqual({ reply: { text: "hello" }, versions: ["2.0"] });
      expect((await stage.request(name)).json.httpVersion).toBe("1.1");
    });
  });
}
