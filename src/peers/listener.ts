import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { messageOf, UserError } from "../model/errors.ts";
import { Channel } from "./channel.ts";
import { CloseError, isRejection } from "./close-reason.ts";
import type { Peer, PeerHost } from "./peer.ts";
import { reportSchema } from "./protocol.ts";

/** Of the connections that have yet to prove themselves. The oldest makes way, so idle ones keep no peer out. */
const STRANGER_LIMIT = 64;

/** Takes the other replicas' reports. */
export class PeerListener {
  readonly #self: PeerHost;
  readonly #find: (name: string) => Peer | undefined;
  readonly #server: Server = createServer((socket) => this.#accept(socket));
  readonly #strangers = new Set<Channel>();

  constructor(self: PeerHost, find: (name: string) => Peer | undefined) {
    this.#self = self;
    this.#find = find;
  }

  /** Returns the bound port. */
  async listen({ host, port }: { host: string; port: number }): Promise<number> {
    await once(this.#server.listen({ host, port }), "listening").catch((error) => {
      throw new UserError(`cannot listen on ${host}:${port} for other replicas: ${messageOf(error)}`);
    });
    // Failing to accept, for want of descriptors, must not end the process. The peer dials again.
    this.#server.on("error", () => {});
    return (this.#server.address() as AddressInfo).port;
  }

  stop(): void {
    this.#server.close();
    for (const channel of this.#strangers) channel.close();
  }

  #accept(socket: Socket): void {
    let name = "";
    const channel: Channel = new Channel(socket, this.#self, false, {
      opened: (proved) => {
        name = proved;
      },
      received: (value) => {
        const peer = this.#find(name);
        // It may only be that we have yet to hear of its pod. It will dial again.
        if (!peer) throw new CloseError("ended", `${name} is not among the gateway's pods`);
        const { data: report, error } = reportSchema.safeParse(value);
        if (!report)
          throw new CloseError("malformed", `its report is malformed at .${error.issues[0]?.path.join(".")}`);
        this.#strangers.delete(channel);
        channel.send("{}");
        peer.take(channel, report);
      },
      closed: (reason) => {
        this.#strangers.delete(channel);
        if (isRejection(reason)) this.#self.count(reason);
        this.#find(name)?.lost(channel, reason);
      },
    });
    this.#strangers.add(channel);
    if (this.#strangers.size > STRANGER_LIMIT) this.#strangers.values().next().value?.close();
  }
}
