// A connection between two replicas, carrying one JSON value a line. Each side opens with a hello that holds a nonce.
// Every later line is signed with a key made from the shared key and both hellos, and numbered, so it cannot be forged,
// replayed or sent back. The first signed line is empty: it proves that its sender has the key. Nothing is encrypted.

import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { Socket } from "node:net";
import type { Cancel, Clock } from "../model/clock.ts";
import type { Faults } from "../model/faults.ts";
import { CloseError, type CloseReason, ENDED, socketCloseReason, timedOut } from "./close-reason.ts";
import { helloSchema, SILENCE_MS, VERSIONS } from "./protocol.ts";

/** Until the other side has proved that it has the key, it may make us buffer only this much. */
const HANDSHAKE_LINE_LIMIT = 1_024;
const LINE_LIMIT = 64 * 1024 * 1024;
const SIGNATURE_LENGTH = 64;
const NOT_A_PEER = "it does not speak the peer protocol";

export interface LocalReplica {
  name: string;
  clock: Clock;
  faults: Faults;
  key(): Buffer;
}

export interface ChannelListener {
  /** The other side has proved that it has the key, and calls itself `name`. Throw a `CloseError` to reject it. */
  opened(name: string): void;
  received(value: unknown): void;
  /** Called once, also for a channel that never opened. */
  closed(reason: CloseReason): void;
}

class Signer {
  readonly #key: Buffer;
  #count = 0;

  constructor(sharedKey: Buffer, senderHello: string, receiverHello: string) {
    this.#key = createHmac("sha256", sharedKey).update(`${senderHello}\n${receiverHello}`).digest();
  }

  next(text: string): string {
    return createHmac("sha256", this.#key)
      .update(`${this.#count++} ${text}`)
      .digest("hex");
  }
}

export class Channel {
  #state: "awaiting-hello" | "awaiting-proof" | "open" | "closed" = "awaiting-hello";
  readonly #socket: Socket;
  readonly #self: LocalReplica;
  readonly #dials: boolean;
  readonly #listener: ChannelListener;
  readonly #hello: string;
  #other: { name: string; outgoing: Signer; incoming: Signer } | undefined;
  #unread = "";
  #cancelSilence: Cancel | undefined;

  constructor(socket: Socket, self: LocalReplica, dials: boolean, listener: ChannelListener) {
    this.#socket = socket;
    this.#self = self;
    this.#dials = dials;
    this.#listener = listener;
    this.#hello = JSON.stringify({
      versions: VERSIONS,
      name: self.name,
      dials,
      nonce: randomBytes(16).toString("hex"),
    });
    socket.setNoDelay(true).setEncoding("utf8");
    socket.on("data", (text: string) => this.#read(text));
    socket.on("error", (error) => this.close(socketCloseReason(error)));
    socket.on("close", () => this.close({ cause: "closed", detail: "it closed the connection" }));
    socket.write(`${this.#hello}\n`);
    this.#restartSilenceTimer();
  }

  get open(): boolean {
    return this.#state === "open";
  }

  /** Does nothing unless the channel is open. */
  send(json: string): void {
    if (this.open) this.#write(json);
  }

  /** Resolves once the other side has read all that was sent, or has fallen silent. */
  async finish(): Promise<void> {
    if (this.open) await new Promise((resolve) => this.#socket.end().once("close", resolve));
    this.close();
  }

  close(reason: CloseReason = ENDED): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#cancelSilence?.();
    this.#socket.destroy();
    try {
      this.#listener.closed(reason);
    } catch (error) {
      this.#self.faults.report("peer", error);
    }
  }

  #write(text: string): void {
    if (this.#socket.writable) this.#socket.write(`${this.#other?.outgoing.next(text)}${text}\n`);
  }

  #restartSilenceTimer(): void {
    this.#cancelSilence?.();
    this.#cancelSilence = this.#self.clock.after(SILENCE_MS, () =>
      this.close(this.#socket.connecting ? timedOut(SILENCE_MS) : { cause: "silent", detail: "it is silent" }),
    );
  }

  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#unread + lines[0];
    this.#unread = lines.pop() ?? "";
    try {
      for (const line of lines) this.#receiveLine(line);
      const limit = this.open ? LINE_LIMIT : HANDSHAKE_LINE_LIMIT;
      if (this.#unread.length > limit) throw new CloseError("malformed", "a line is too long");
    } catch (error) {
      if (error instanceof CloseError) this.close({ cause: error.cause, detail: error.message });
      else {
        this.#self.faults.report("peer", error);
        this.close();
      }
    }
  }

  #receiveLine(line: string): void {
    if (this.#state === "closed") return;
    if (!this.#other) {
      this.#receiveHello(line);
      return;
    }
    const text = line.slice(SIGNATURE_LENGTH);
    if (!sameSecret(line.slice(0, SIGNATURE_LENGTH), this.#other.incoming.next(text))) {
      throw new CloseError("wrong-key", "it does not have the shared key");
    }
    this.#restartSilenceTimer();
    if (this.open) this.#listener.received(parseLine(text));
    else {
      this.#state = "open";
      this.#listener.opened(this.#other.name);
    }
  }

  #receiveHello(line: string): void {
    const { data: hello } = helloSchema.safeParse(parseLine(line));
    if (!hello || hello.dials === this.#dials) throw new CloseError("malformed", NOT_A_PEER);
    if (!hello.versions.some((version) => VERSIONS.includes(version))) {
      const detail = `it speaks versions ${hello.versions} of the peer protocol, and this replica ${VERSIONS}`;
      throw new CloseError("wrong-version", detail);
    }
    const key = this.#self.key();
    const [outgoing, incoming] = [new Signer(key, this.#hello, line), new Signer(key, line, this.#hello)];
    this.#other = { name: hello.name, outgoing, incoming };
    this.#state = "awaiting-proof";
    this.#write("");
  }
}

function parseLine(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new CloseError("malformed", NOT_A_PEER);
  }
}

/** Compares in constant time, so that the time taken reveals nothing about the secret. */
export function sameSecret(given: string, expected: string): boolean {
  const [one, other] = [Buffer.from(given), Buffer.from(expected)];
  return one.length === other.length && timingSafeEqual(one, other);
}
