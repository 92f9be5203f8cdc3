// The socket options that Bun has no call for. They are set through libc, and only on Linux.

import { dlopen } from "bun:ffi";

/** Bun's types lack the `fd` of a listener and of a socket. */
type HasDescriptor = { fd: number };

const IPPROTO_TCP = 6;
const TCP_QUICKACK = 12;
const ON = Int32Array.of(1);
/** Linux lowers this to `net.core.somaxconn`, so that setting decides. */
const BACKLOG = 65_535;

let libc: ReturnType<typeof loadLibc> | undefined;

function loadLibc() {
  return dlopen("libc.so.6", {
    listen: { args: ["int", "int"], returns: "int" },
    setsockopt: { args: ["int", "int", "int", "ptr", "u32"], returns: "int" },
  }).symbols;
}

/**
 * Bun always asks for a queue of 512, and a client that finds it full tries again only after a second or more. Calling
 * listen(2) on a socket that already listens changes the length of its queue and nothing else. macOS allows fewer
 * connections in the queue than Bun asks for. Throws if libc cannot be loaded.
 */
export function lengthenAcceptQueue(listener: object): void {
  if (process.platform !== "linux") return;
  libc ??= loadLibc();
  libc.listen((listener as HasDescriptor).fd, BACKLOG);
}

/**
 * Sends the ACK that the kernel would delay by 40 ms, in the hope of sending it with data. It does nothing unless
 * `lengthenAcceptQueue` could load libc.
 */
export function acknowledgeNow(socket: object): void {
  libc?.setsockopt((socket as HasDescriptor).fd, IPPROTO_TCP, TCP_QUICKACK, ON, ON.byteLength);
}
