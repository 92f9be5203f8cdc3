import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { messageOf, UserError } from "../model/util/errors.ts";
import { Channel } from "./channel.ts";
import { CloseError, isRejection } from "./close-reason.ts";
import type { Peer, PeerContext } from "./peer.ts";
import { reportSchema } from "./protocol.ts";

/** The most connections that have yet to send a valid report. The oldest is closed, so idle ones keep no peer out. */
const UNVERIFIED_LIMIT = 64;

/** Accepts the connections on which the other replicas send their reports. */
export class PeerListener {
  readonly #context: PeerContext;
  readonly #find: (name: string) => Peer | undefined;
  readonly #server: Server = createServer((socket) => this.#accept(socket));
  readonly #unverified = new Set<Channel>();

  constructor(context: PeerContext, find: (name: string) => Peer | undefined) {
    this.#context = context;
    this.#find = find;
  }

  /** Returns the bound port. */
  async listen({ host, port }: { host: string; port: number }): Promise<number> {
    await once(this.#server.listen({ host, port }), "listening").catch((error) => {
      throw new UserError(`cannot listen on ${host}:${port} for other replicas: ${messageOf(error)}`);
    });
    // Failing to accept, because no file descriptor is left, must not end the process. The peer dials again.
    this.#server.on("error", () => {});
    return (this.#server.address() as AddressInfo).port;
  }

  stop(): void {
    this.#server.close();
    for (const channel of this.#unverified) channel.close();
  }

  #accept(socket: Socket): void {
    let name = "";
    const channel: Channel = new Channel(socket, this.#context, false, {
      opened: (otherName) => {
        name = otherName;
      },
      received: (value) => {
        const peer = this.#find(name);
        // Our watch may not have shown the sender's pod yet, so this is no rejection. The sender will dial again.
        if (!peer) throw new CloseError("ended", `${name} is not among the gateway's pods`);
        const { data: report, error } = reportSchema.safeParse(value);
        if (!report)
          throw new CloseError("malformed", `its report is malformed at .${error.issues[0]?.path.join(".")}`);
        this.#unverified.delete(channel);
        channel.send("{}");
        peer.receive(channel, report);
      },
      closed: (reason) => {
        this.#unverified.delete(channel);
        if (isRejection(reason)) this.#context.count(reason);
        this.#find(name)?.lost(channel, reason);
      },
    });
    this.#unverified.add(channel);
    if (this.#unverified.size > UNVERIFIED_LIMIT) this.#unverified.values().next().value?.close();
  }
}
