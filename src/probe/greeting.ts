// A greeting is the least that makes a server answer: an OPTIONS request in HTTP/1.1, or the HTTP/2 connection preface.
import { FRAME_HEADER_BYTES, FrameType, PREFACE } from "../http/http2/frames.ts";
import { formatAddress } from "../model/addresses/address.ts";
import type { Protocol } from "../model/workload/revision.ts";
import { attempt, type Converse, failure, onceOpen, USER_AGENT } from "./attempt.ts";
import type { ProbeFailure, ProbeResult, ProbeTarget } from "./strategy.ts";

/**
 * What a server's first bytes show. Only an HTTP response has a status and a `Server` header; HTTP/2 SETTINGS do not.
 */
export interface Answer {
  ok: true;
  protocol: Protocol | "unknown";
  status?: number;
  server?: string;
}

/** In a failure, `connected` is false if connecting failed, and true if the server accepted but gave no answer. */
export type Reply = Answer | (ProbeFailure & { connected: boolean });

/** How much of a response head is searched for the `Server` header. */
const MAX_HEAD_BYTES = 4_096;
const STATUS_END = "HTTP/1.1 200".length;
const EMPTY_SETTINGS = Uint8Array.of(0, 0, 0, FrameType.settings, 0, 0, 0, 0, 0);
const HTTP2_GREETING = Buffer.concat([PREFACE, EMPTY_SETTINGS]);

/** `OPTIONS *` is addressed to the server itself, so most answer it without running the application. */
export function greetInHttp1(target: ProbeTarget, path = "*"): Promise<Reply> {
  const fields = `Host: ${formatAddress(target)}\r\nUser-Agent: ${USER_AGENT}\r\nConnection: close\r\n`;
  return greet(target, "http1", Buffer.from(`OPTIONS ${path} HTTP/1.1\r\n${fields}\r\n`));
}

export function greetInHttp2(target: ProbeTarget): Promise<Reply> {
  return greet(target, "h2c", HTTP2_GREETING);
}

/**
 * Finds the protocol for gRPC calls to a server that speaks HTTP/1. Any answer but SETTINGS shows that it has no h2c.
 */
export async function probeProtocolForGrpc(target: ProbeTarget): Promise<ProbeResult> {
  const reply = await greetInHttp2(target);
  return reply.ok ? { ok: true, protocol: reply.protocol === "h2c" ? "h2c" : "http1" } : failure(reply.detail);
}

async function greet(target: ProbeTarget, protocol: Protocol, greeting: Uint8Array): Promise<Reply> {
  let connected = false;
  let answer: Answer | undefined;
  const converse: Converse<Answer> = (socket, settle, guarded) => {
    let received = Buffer.alloc(0);
    socket.on("connect", () => {
      connected = true;
    });
    onceOpen(
      socket,
      guarded(() => socket.write(greeting)),
    );
    socket.on(
      "data",
      guarded((bytes: Buffer) => {
        received = Buffer.concat([received, bytes]);
        if (received.length < FRAME_HEADER_BYTES) return;
        answer = { ok: true, protocol: protocolOf(received) };
        if (answer.protocol !== "http1") return settle(answer);
        if (received.length < STATUS_END) return;
        const [head = "", body] = received.toString("latin1", 0, MAX_HEAD_BYTES).split(/\n\r?\n/);
        answer.status = Number(head.slice(STATUS_END - 3, STATUS_END));
        answer.server = /^server:(.*)$/im.exec(head)?.[1]?.trim();
        if (answer.status < 400 || body !== undefined || received.length >= MAX_HEAD_BYTES) settle(answer);
      }),
    );
  };
  const reply = await attempt(target, converse, protocol);
  // A response head that was cut short still shows the protocol.
  return reply.ok ? reply : (answer ?? { ...reply, connected });
}

function protocolOf(firstBytes: Buffer): Protocol | "unknown" {
  if (firstBytes.toString("latin1", 0, 7) === "HTTP/1.") return "http1";
  const isSettings = firstBytes[3] === FrameType.settings && firstBytes.readUInt32BE(5) === 0;
  return isSettings && firstBytes.readUIntBE(0, 3) % 6 === 0 ? "h2c" : "unknown";
}
