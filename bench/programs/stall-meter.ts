// Preloaded into the executable. It answers with the longest gap in a 1 ms timer since it was last asked.
import { serve } from "bun";

// The processes that the gateway starts would otherwise inherit the option, and preload this file too.
delete process.env.BUN_OPTIONS;

const cpuMs = (): number => {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
};
let longest = { wallMs: 0, cpuMs: 0 };
let last = { wallMs: performance.now(), cpuMs: cpuMs() };

setInterval(() => {
  const now = { wallMs: performance.now(), cpuMs: cpuMs() };
  longest.wallMs = Math.max(longest.wallMs, now.wallMs - last.wallMs);
  longest.cpuMs = Math.max(longest.cpuMs, now.cpuMs - last.cpuMs);
  last = now;
}, 1);

serve({
  hostname: process.env.STALL_METER_HOST ?? "127.0.0.1",
  port: Number(process.env.STALL_METER_PORT),
  fetch(): Response {
    const answer = Response.json(longest);
    longest = { wallMs: 0, cpuMs: 0 };
    return answer;
  },
});
