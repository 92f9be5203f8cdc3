import type { PolicyPart } from "../../../policy/reading.ts";
import type { NginxReader } from "../reader.ts";

const DEFAULT_SECONDS = 60;
/** Both ingress-nginx's default, and the time after which the gateway gives up a connection and makes another. */
const CONNECT_SECONDS = 5;

export function nginxTimeouts(reader: NginxReader): PolicyPart {
  const connectSeconds = secondsOf(reader, "proxy-connect-timeout") ?? CONNECT_SECONDS;
  return {
    timeouts: {
      connectMs: connectSeconds < CONNECT_SECONDS ? connectSeconds * 1_000 : undefined,
      sendMs: (secondsOf(reader, "proxy-send-timeout") ?? DEFAULT_SECONDS) * 1_000,
      readMs: (secondsOf(reader, "proxy-read-timeout") ?? DEFAULT_SECONDS) * 1_000,
    },
  };
}

function secondsOf(reader: NginxReader, name: string): number | undefined {
  const seconds = reader.integer(name);
  if (seconds === 0)
    reader.differs(name, "0 means no limit here, where nginx gives up at once; write a number of seconds");
  return seconds;
}
