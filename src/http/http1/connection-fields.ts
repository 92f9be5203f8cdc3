import { type Field, Name } from "../field.ts";
import { isHopByHop } from "../protected-fields.ts";
import { CHUNKED, type Framing, INVALID, UNTIL_CLOSE } from "./message-decoder.ts";

/** What a head's fields say about its own connection and framing. */
export class ConnectionFields {
  /** `UNTIL_CLOSE` when neither Content-Length nor Transfer-Encoding is present. */
  framing: Framing = UNTIL_CLOSE;
  close = false;
  keepAlive = false;
  acceptsTrailers = false;
  host: Field | undefined;
  hostCount = 0;
  #upgradeOffer: string | undefined;
  #upgradeNamed = false;
  #named: Set<string> | undefined;

  /** Removes the hop-by-hop fields from `fields`, and those that Connection names. */
  constructor(fields: Field[]) {
    let kept = 0;
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index] as Field;
      if (field.id !== Name.Other) this.#read(field);
      if (!isHopByHop(field.id)) fields[kept++] = field;
    }
    while (fields.length > kept) fields.pop();
    const named = this.#named;
    if (named === undefined) return;
    const isNamed = ({ id, name }: Field): boolean =>
      id !== Name.Host && id !== Name.ContentLength && named.has(name.toLowerCase());
    fields.splice(0, kept, ...fields.filter((field) => !isNamed(field)));
  }

  get upgrade(): string | undefined {
    return this.#upgradeNamed ? this.#upgradeOffer : undefined;
  }

  #read(field: Field): void {
    switch (field.id) {
      case Name.Host:
        this.host = field;
        this.hostCount++;
        break;
      // A second framing field of either kind is how requests are smuggled, so it is never reconciled with the first.
      case Name.ContentLength: {
        const length = field.valueAsLength();
        this.framing = this.framing === UNTIL_CLOSE && length >= 0 ? length : INVALID;
        break;
      }
      case Name.TransferEncoding:
        this.framing = this.framing === UNTIL_CLOSE && field.hasValue("chunked") ? CHUNKED : INVALID;
        break;
      case Name.Connection:
        if (field.hasValue("keep-alive")) this.keepAlive = true;
        else if (field.hasValue("close")) this.close = true;
        else for (const option of listOf(field.value.toLowerCase())) this.#readOption(option);
        break;
      case Name.Te:
        this.acceptsTrailers ||= listOf(field.value.toLowerCase()).includes("trailers");
        break;
      case Name.Upgrade:
        this.#upgradeOffer = this.#upgradeOffer === undefined ? field.value : `${this.#upgradeOffer}, ${field.value}`;
        break;
    }
  }

  #readOption(option: string): void {
    if (option === "close") this.close = true;
    else if (option === "keep-alive") this.keepAlive = true;
    else if (option === "upgrade") this.#upgradeNamed = true;
    else this.#named = (this.#named ?? new Set()).add(option);
  }
}

/** The items of a comma-separated value. */
export function listOf(value: string): string[] {
  return value.split(/[ \t,]+/).filter((item) => item !== "");
}
