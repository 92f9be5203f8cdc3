import { FRAME_HEADER_BYTES, FrameType, PREFACE } from "../http/http2/frames.ts";
import { formatAddress } from "../model/address.ts";
import type { Protocol } from "../model/revision.ts";
import { attempt, type Failure, failure } from "./attempt.ts";
import type { ProbeResult, ProbeTarget } from "./strategy.ts";

/** What the first bytes from a server show. `connected` tells a refusal from a server that gave no answer. */
export type Reply = { ok: true; protocol: Protocol | "unknown" } | (Failure & { connected: boolean });

const EMPTY_SETTINGS = Uint8Array.of(0, 0, 0, FrameType.settings, 0, 0, 0, 0, 0);
const HTTP2_GREETING = Buffer.concat([PREFACE, EMPTY_SETTINGS]);

/** `OPTIONS *` is addressed to the server itself, so most answer it without running the application. */
export function greetInHttp1(target: ProbeTarget): Promise<Reply> {
  const fields = `Host: ${formatAddress(target)}\r\nUser-Agent: kube-probe/rouse\r\nConnection: close\r\n`;
  return greet(target, Buffer.from(`OPTIONS * HTTP/1.1\r\n${fields}\r\n`));
}

export function greetInHttp2(target: ProbeTarget): Promise<Reply> {
  return greet(target, HTTP2_GREETING);
}

/** Passes if the reply is in one of the `accepted` protocols. */
export function verdict(reply: Reply, ...accepted: Protocol[]): ProbeResult {
  if (!reply.ok) return { ...failure(reply.detail), local: reply.local };
  const { protocol } = reply;
  if (protocol === "unknown") return failure("the answer is neither HTTP/1 nor HTTP/2");
  if (accepted.includes(protocol)) return { ok: true, protocol };
  return failure(protocol === "h2c" ? "it speaks HTTP/2, not HTTP/1" : "it speaks HTTP/1, not HTTP/2");
}

/** How to send gRPC to a server that is known to speak HTTP/1. Any answer but SETTINGS shows that it has no h2c. */
export async function probeProtocolForGrpc(target: ProbeTarget): Promise<ProbeResult> {
  const reply = await greetInHttp2(target);
  return reply.ok ? { ok: true, protocol: reply.protocol === "h2c" ? "h2c" : "http1" } : failure(reply.detail);
}

async function greet(target: ProbeTarget, greeting: Uint8Array): Promise<Reply> {
  let connected = false;
  const reply = await attempt<Extract<Reply, { ok: true }>>(target, (socket, settle) => {
    let received = Buffer.alloc(0);
    socket.on("connect", () => {
      connected = true;
      socket.write(greeting);
    });
    socket.on("data", (bytes: Buffer) => {
      received = Buffer.concat([received, bytes]);
      if (received.length >= FRAME_HEADER_BYTES) settle({ ok: true, protocol: protocolOf(received) });
    });
  });
  return reply.ok ? reply : { ...reply, connected };
}

function protocolOf(firstBytes: Buffer): Protocol | "unknown" {
  if (firstBytes.toString("latin1", 0, 7) === "HTTP/1.") return "http1";
  const isSettings = firstBytes[3] === FrameType.settings && firstBytes.readUInt32BE(5) === 0;
  return isSettings && firstBytes.readUIntBE(0, 3) % 6 === 0 ? "h2c" : "unknown";
}
