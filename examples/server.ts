// The program behind every example. All that Rouse asks of it is to listen on $PORT.
const { PORT, ROUSE_INSTANCE, GREETING = "Hello", WORK_MS = "0" } = process.env;

Bun.serve({
  hostname: "127.0.0.1",
  port: PORT,
  async fetch(request) {
    // Rouse asks `OPTIONS *` to learn that a new revision answers.
    if (request.method === "OPTIONS") return new Response(null, { status: 204 });
    await Bun.sleep(Number(WORK_MS));
    return new Response(`${GREETING} from ${ROUSE_INSTANCE}, awake for ${process.uptime().toFixed(2)} s\n`);
  },
});
console.log("awake");

process.on("SIGTERM", () => {
  console.log("going to sleep");
  process.exit(0);
});
