// Each end of an HTTP/2 connection with no socket: the test plays the peer, and the other side of each exchange.

import { Field } from "../../../src/http/field.ts";
import { Wire } from "../../../src/net/wire.ts";
import { Http2Downstream } from "../../../src/proxy/downstream/http2-downstream.ts";
import { DEFAULT_LIMITS } from "../../../src/proxy/limits.ts";
import { Http2Connection } from "../../../src/upstream/http2-connection.ts";
import { UpstreamStream } from "../../../src/upstream/http2-stream.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";
import { FrameLog, join, PREFACE, settings } from "./raw-frames.ts";

const pairs = (fields) => fields.map(({ name, value }) => [name, value]);

export const responseHead = (status = 200, bodyLength = -1, fields = []) => ({
  status,
  fields: fields.map(([name, value]) => Field.of(name, value)),
  bodyLength,
});

/** One side of an exchange that notes what it is told. */
class Recording {
  heads = [];
  body = "";
  trailers;
  /** "end", or the reason of an abort. */
  outcome;
  paused = false;
  /** The HTTP/2 stream at the other side. */
  stream;

  head({ fields, ...rest }) {
    this.#requireOpen();
    this.heads.push({ ...rest, fields: pairs(fields) });
  }
  data(bytes, start, end) {
    this.#requireOpen();
    this.body += bytes.toString("latin1", start, end);
  }
  end(trailers) {
    this.#requireOpen();
    this.outcome = "end";
    this.trailers = trailers && pairs(trailers);
  }
  abort(reason) {
    // A client may still cancel after its request has ended.
    if (this.outcome !== "end" || reason !== "cancelled") this.#requireOpen();
    this.outcome = reason;
  }
  pause() {
    this.paused = true;
  }
  resume() {
    this.paused = false;
  }
  #requireOpen() {
    if (this.outcome) throw new Error(`called after "${this.outcome}"`);
  }
}

class End {
  clock = new SimulatedClock();
  exchanges = [];
  /** Whether the peer takes what is written. */
  reading = true;
  /** The last thing done to the socket, other than writing. */
  socket = "open";
  #log = new FrameLog();
  wire = new Wire({
    write: (bytes, offset, length) => {
      if (this.reading) this.#log.feed(bytes.subarray(offset, offset + length));
      return this.reading ? length : 0;
    },
    ...Object.fromEntries(
      ["pause", "resume", "shutdown", "close", "terminate"].map((name) => [name, () => (this.socket = name)]),
    ),
  });

  get sent() {
    this.wire.flush();
    return this.#log;
  }

  receive(...frames) {
    this.wire.reader.received(join(...frames));
    this.wire.flush();
    return this;
  }

  startReading() {
    this.reading = true;
    this.wire.sendBacklog();
  }

  async sweepAfter(delayMs) {
    this.wire.reader.sweep(this.clock.nowMs());
    await this.clock.advance(delayMs);
    this.wire.reader.sweep(this.clock.nowMs());
  }
}

/** The end that faces a client. With `peerSettings` of null it has not seen the preface. */
export function serverEnd(peerSettings = {}) {
  const end = new End();
  end.wire.reader = new Http2Downstream({
    wire: end.wire,
    secure: false,
    clock: end.clock,
    limits: DEFAULT_LIMITS,
    open(stream) {
      end.exchanges.push(Object.assign(new Recording(), { stream }));
      return end.exchanges.at(-1);
    },
    refuse(stream, error) {
      stream.head(responseHead(400, 0, [["Rouse-Error", error]]));
      stream.end();
    },
  });
  return peerSettings ? end.receive(PREFACE, settings(peerSettings)) : end;
}

/** The end that faces an instance. `request` opens a stream. */
export function upstreamEnd() {
  const end = new End();
  const connection = new Http2Connection(end.wire, { settled() {}, hasRoom() {}, forget() {} }, end.clock.nowMs());
  const dispatch = (stream) => {
    stream.send(connection, connection.nextStreamId());
    return true;
  };
  end.wire.reader = connection;
  end.request = (head = {}) => {
    const exchange = new Recording();
    exchange.stream = new UpstreamStream({ dispatch }, exchange);
    exchange.stream.head({ method: "GET", target: "/", authority: "app", fields: [], bodyLength: 0, ...head });
    end.exchanges.push(exchange);
    return exchange;
  };
  return end.receive(settings());
}
