import type { Field } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Entrance, Route } from "../../model/routing/route.ts";
import type { RouteRequest } from "../../router/request.ts";
import type { ClientInfo } from "../downstream/client-info.ts";

/** What the router needs of a request, as the client sent it. */
export class RouteQuery implements RouteRequest {
  readonly host: string;
  readonly method: string;
  readonly target: string;
  /** The fields from before any filter edited them. Absent if the request has no filters. */
  fields: Field[] | undefined;
  /** Stands in for the router when a held call to an auth service is routed again, since not every route may have it. */
  rematch: ((query: RouteQuery) => Route | undefined) | undefined;
  readonly #head: RequestHead;
  readonly #client: ClientInfo;
  readonly #elsewhere: Entrance | undefined;

  /** `elsewhere` routes the request as if it had come in there, and not on the client's connection. */
  constructor(head: RequestHead, client: ClientInfo, elsewhere?: Entrance) {
    this.host = head.authority;
    this.method = head.method;
    this.target = head.target;
    this.#head = head;
    this.#client = client;
    this.#elsewhere = elsewhere;
  }

  get entrance(): Entrance {
    return this.#elsewhere ?? this.#client.entrance;
  }

  get serverName(): string | undefined {
    return this.#elsewhere === undefined ? this.#client.tls?.serverName : undefined;
  }

  /** Its port has closed or has another protocol now, so the routes that are there now are not for it. */
  get portClosed(): boolean {
    return this.#client.port?.closed === true;
  }

  get sentFields(): Field[] {
    return this.fields ?? this.#head.fields;
  }

  header(name: string): string | undefined {
    if (name === "host") return this.host;
    const fields = this.sentFields.filter((field) => field.hasName(name));
    return fields.length > 0 ? fields.map((field) => field.value).join(",") : undefined;
  }

  /** The request without any filter's edits. */
  asSent(): { head: RequestHead; client: ClientInfo; readonly address: string } {
    const client = this.#client;
    const head = { ...this.#head, authority: this.host, target: this.target, fields: this.sentFields };
    return {
      head,
      client,
      get address(): string {
        // A request is routed before it gets the forwarding fields, from which its client's address is read.
        const forwarded = { ...head, fields: head.fields.slice() };
        client.addForwardingFields(forwarded);
        return client.clientOf(forwarded);
      },
    };
  }
}
