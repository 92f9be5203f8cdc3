import { findField, Name } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Faults } from "../../model/faults.ts";
import type { RequestObserver, RequestRecord } from "../../model/status/request-record.ts";
import { pathOf } from "../../router/request.ts";
import type { ClientInfo } from "../downstream/client-info.ts";

type Outcome = Pick<RequestRecord, "status" | "error" | "cause" | "queueMs" | "coldStart" | "revision" | "instance">;

/** Builds one request's record for the access log and traces. It is made only if one of those is on. */
export class Recorder {
  readonly #observer: RequestObserver;
  readonly #faults: Faults;
  readonly #clientInfo: ClientInfo;
  readonly #record: RequestRecord;

  constructor(observer: RequestObserver, faults: Faults, clientInfo: ClientInfo, arrivedAtMs: number) {
    this.#observer = observer;
    this.#faults = faults;
    this.#clientInfo = clientInfo;
    this.#record = {
      arrivedAtMs,
      durationMs: 0,
      queueMs: 0,
      coldStart: false,
      client: clientInfo.address,
      protocol: "",
      method: "",
      host: "",
      path: "",
      status: 0,
      requestId: "",
      traceparent: "",
    };
  }

  /** Call it before any rewrite: the record shows what the client asked for. */
  arrived(head: RequestHead, clientTraceparent: string | undefined): void {
    const record = this.#record;
    record.client = this.#clientInfo.clientOf(head);
    record.protocol = `HTTP/${head.version}`;
    if (findField(head.fields, Name.XForwardedProto)?.valueStartsWith("https")) record.secure = true;
    record.method = head.method;
    record.host = head.authority;
    record.path = pathOf(head.target);
    record.requestId = findField(head.fields, Name.XRequestId)?.value ?? "";
    record.traceparent = findField(head.fields, Name.Traceparent)?.value ?? "";
    record.clientTraceparent = clientTraceparent;
  }

  responded(upstreamMs: number): void {
    this.#record.upstreamMs = upstreamMs;
  }

  finished(nowMs: number, outcome: Outcome): void {
    this.#record.durationMs = nowMs - this.#record.arrivedAtMs;
    try {
      this.#observer.finished(Object.assign(this.#record, outcome));
    } catch (error) {
      this.#faults.report("telemetry", error);
    }
  }
}
