/** A loopback port that is free now. Take it at once, before anyone else can. */
export function unusedPort() {
  const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = probe;
  probe.stop(true);
  return port;
}
