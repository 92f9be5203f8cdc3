import type { ByteStreamReader } from "../../http/byte-stream.ts";
import type { RequestSink, ResponseSink } from "../../http/exchange.ts";
import type { Clock } from "../../model/clock.ts";
import type { Cause } from "../../model/status/failure.ts";
import { KEEP_ALIVE_PROBE_MS, type Transport, Wire } from "../../net/wire.ts";
import type { ProxyContext } from "../context.ts";
import { Exchange } from "../exchange/exchange.ts";
import { TcpConnection } from "../fronts/tcp-connection.ts";
import { HANDOFF_END, HANDOFF_START, MAX_HANDOFF_BYTES } from "../fronts/tcp-handoff.ts";
import { fromReplica, type TcpOrigin } from "../fronts/tcp-origin.ts";
import type { Limits } from "../limits.ts";
import type { MemoryUse } from "../memory/shedding.ts";
import type { OpenMember } from "../open-set.ts";
import type { ClientInfo } from "./client-info.ts";
import { Http1Downstream } from "./http1-downstream.ts";
import { Http2Downstream } from "./http2-downstream.ts";
import type { ConnectionMemory, Downstream, DownstreamProtocol } from "./protocol.ts";

/** Enough of the HTTP/2 preface to tell it from any HTTP/1 request. */
const PREFACE_START = Buffer.from("PRI * HTTP/2.0");
/** How long a connection that has sent nothing may delay a shutdown. */
const DRAIN_SILENCE_MS = 1_000;

/** One accepted connection: finds out which protocol it speaks, and then hands its bytes to that. */
export class DownstreamConnection implements Downstream, ByteStreamReader, OpenMember {
  openIndex = -1;
  readonly wire: Wire;
  readonly secure: boolean;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly #context: ProxyContext;
  readonly #clientInfo: ClientInfo;
  readonly #onClosed: (connection: DownstreamConnection) => void;
  readonly #openedAtMs: number;
  #protocol: DownstreamProtocol | undefined;
  #firstBytes: Buffer | undefined;
  #draining = false;
  #keepAliveOn = false;
  #sentBytes = 0;
  #sentAtMs = 0;

  constructor(
    transport: Transport,
    clientInfo: ClientInfo,
    context: ProxyContext,
    onClosed: (connection: DownstreamConnection) => void,
  ) {
    this.wire = new Wire(transport, this);
    this.secure = clientInfo.tls !== undefined;
    this.clock = context.clock;
    this.limits = context.limits;
    this.#context = context;
    this.#clientInfo = clientInfo;
    this.#onClosed = onClosed;
    this.#openedAtMs = context.clock.nowMs();
  }

  /** Bytes in memory that no open exchange counts: what finished responses left, large heads, and read-ahead. */
  get leftoverBytes(): number {
    return this.#leftOnWire + (this.#protocol?.leftoverBytes ?? 0);
  }

  get inShutdownDelay(): boolean {
    return this.#context.inShutdownDelay;
  }

  get #leftOnWire(): number {
    return this.#clientInfo.openExchanges === 0 ? this.wire.backlogBytes : 0;
  }

  /** The parts of `leftoverBytes`. A request's head counts against its revision. */
  memoryUses(): MemoryUse[] {
    const leftovers: ConnectionMemory[] = [
      { bytes: this.#leftOnWire, isResponse: true },
      ...(this.#protocol?.memoryParts() ?? []),
    ];
    return leftovers
      .filter(({ bytes }) => bytes > 0)
      .map((leftover) => {
        const { bytes, exchange, isResponse } = leftover;
        const cause = isResponse ? "buffer-budget" : "head-budget";
        const group = exchange instanceof Exchange ? exchange.bufferGroup : undefined;
        return { bytes, group: group ?? cause, drop: () => this.#drop(leftover, cause) };
      });
  }

  report(cause: Cause, detail?: string): void {
    this.#context.reportUnsent(cause, detail);
  }

  open(response: ResponseSink): RequestSink {
    return new Exchange(this.#context, this.#clientInfo, response);
  }

  refuse(response: ResponseSink, cause: Cause): void {
    new Exchange(this.#context, this.#clientInfo, response).fail(cause);
  }

  useProtocol(protocol: "http/1.1" | "h2"): DownstreamProtocol {
    this.#protocol = protocol === "h2" ? new Http2Downstream(this) : new Http1Downstream(this);
    // A GOAWAY before its first request would send the client back to a load balancer that may choose this pod again.
    if (this.#draining && !(protocol === "h2" && this.inShutdownDelay)) this.#protocol.drain();
    return this.#protocol;
  }

  /** Relays the connection's bytes unread. */
  useTcp(origin: TcpOrigin): void {
    const connection = new TcpConnection(this.#context, this.#clientInfo, this.wire, origin);
    this.#protocol = connection;
    connection.start();
  }

  received(bytes: Buffer, start?: number): void {
    if (this.#protocol !== undefined) {
      this.#protocol.received(bytes, start);
      return;
    }
    const first = this.#firstBytes === undefined ? bytes : Buffer.concat([this.#firstBytes, bytes]);
    if (first[0] === HANDOFF_START && this.#clientInfo.verifyHandoff !== undefined) {
      this.#readTcpHandoff(first);
      return;
    }
    const length = Math.min(first.length, PREFACE_START.length);
    const likePreface = first[0] === PREFACE_START[0] && PREFACE_START.compare(first, 0, length, 0, length) === 0;
    this.#firstBytes = likePreface && length < PREFACE_START.length ? first : undefined;
    if (this.#firstBytes === undefined) this.useProtocol(likePreface ? "h2" : "http/1.1").received(first);
  }

  ended(): void {
    if (this.#protocol === undefined) this.wire.close();
    else this.#protocol.ended();
  }

  drained(): void {
    this.#protocol?.drained();
  }

  closed(failed: boolean): void {
    try {
      this.#protocol?.closed(failed);
    } finally {
      this.#onClosed(this);
    }
  }

  drain(): void {
    this.#draining = true;
    this.#protocol?.drain();
  }

  sweep(nowMs: number): void {
    const { wire } = this;
    const ageMs = nowMs - this.#openedAtMs;
    if (!this.#draining && this.#clientInfo.tls?.isOutdated()) this.drain();
    // Keep-alive probes are turned on this late because most connections end sooner, and save the system calls.
    if (!this.#keepAliveOn && ageMs >= KEEP_ALIVE_PROBE_MS) {
      this.#keepAliveOn = true;
      wire.transport.setKeepAlive?.(true, KEEP_ALIVE_PROBE_MS);
    }
    // A slow reader makes room in the socket long before the socket reports that it has drained.
    if (this.#leftOnWire > 0 && nowMs - this.#sentAtMs >= this.limits.stalledClientMs) wire.sendBacklog();
    if (this.#leftOnWire === 0 || wire.sentBytes !== this.#sentBytes) this.#sentAtMs = nowMs;
    this.#sentBytes = wire.sentBytes;
    if (nowMs - this.#sentAtMs >= this.limits.stalledClientMs) {
      this.report("client-stalled");
      wire.reset();
    } else if (this.#protocol !== undefined) this.#protocol.sweep(nowMs);
    else if (ageMs >= (this.#draining && !this.inShutdownDelay ? DRAIN_SILENCE_MS : this.limits.headMs)) wire.close();
  }

  #readTcpHandoff(line: Buffer): void {
    const complete = line.at(-1) === HANDOFF_END;
    const backend = complete
      ? this.#clientInfo.verifyHandoff?.(line.toString("latin1", 1, line.length - 1))
      : undefined;
    this.#firstBytes = complete ? undefined : line;
    if (backend) this.useTcp(fromReplica(backend));
    else if (complete || line.length > MAX_HANDOFF_BYTES) this.wire.reset();
  }

  #drop({ exchange, cut }: ConnectionMemory, cause: Cause): void {
    try {
      if (exchange instanceof Exchange) exchange.fail(cause);
      else {
        this.report(cause);
        if (cut) cut();
        else this.wire.reset();
      }
    } catch (error) {
      this.wire.fault(error);
    }
  }
}
