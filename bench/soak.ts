// Laps of mixed traffic. After each the traffic stops, and what the gateway still holds is measured.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "bun";
import { makeCertificate } from "../test/support/certificate.ts";
import { knativeService, localApp } from "../test/support/workload.ts";
import { Gateway, Manifests } from "./gateway.ts";
import { freePort } from "./process.ts";
import { type Line, MIB, median, type Row, verdict } from "./report.ts";
import { CLIENTS, HOSTS, type Target } from "./soak-traffic.ts";
import type { Settings } from "./stage.ts";

const LAP_MS = 60_000;
/** Long enough for the sleepers to reach zero. */
const REST_MS = 12_000;
const CLIENT_LIMIT_MS = 30_000;
/** The resident set moves by about this much with the garbage collector. */
const FLAT_MIB = 8;

const AWAKE = { "min-scale": 1, "max-scale": 1 };
const SLEEPY = { "initial-scale": 0, window: "6s", "max-scale": 3 };
const SERVICES = [
  knativeService("web", { scaling: AWAKE, containers: [localApp()] }),
  knativeService("grpc", {
    scaling: AWAKE,
    containers: [localApp({ PROTOCOL: "h2c" }, { ports: [{ name: "h2c", containerPort: 8080 }] })],
  }),
  knativeService("cycling", { scaling: SLEEPY, containerConcurrency: 2, containers: [localApp()] }),
  knativeService("crashing", { scaling: SLEEPY, containers: [localApp()] }),
  knativeService("stuck", {
    scaling: { ...SLEEPY, "max-scale": 1 },
    annotations: { "serving.knative.dev/progress-deadline": "24h" },
    containers: [{ command: ["sleep", "86400"] }],
  }),
];

interface Tally {
  sent: number;
  failures: string[];
}

interface Sample {
  sent: number;
  counted: number;
  coldStarts: number;
  /** Connections, and requests running or waiting. */
  open: number;
  descriptors: number;
  residentMib: number;
}

async function lap(target: Target, tally: Tally): Promise<void> {
  const endMs = performance.now() + LAP_MS - REST_MS;
  const keepRunning = async ([name, { everyMs, requests, run }]: [string, (typeof CLIENTS)[string]]): Promise<void> => {
    while (performance.now() < endMs) {
      tally.sent += requests;
      const tooLong = Promise.withResolvers();
      const timer = setTimeout(() => tooLong.reject(new Error("no answer")), CLIENT_LIMIT_MS);
      await Promise.race([run(target), tooLong.promise]).catch((error) => tally.failures.push(`${name}: ${error}`));
      clearTimeout(timer);
      await sleep(Math.min(everyMs, endMs - performance.now() + 1));
    }
  };
  await Promise.all(Object.entries(CLIENTS).map(keepRunning));
  await sleep(REST_MS);
}

async function sample(gateway: Gateway, sent: number): Promise<Sample> {
  const sum = await gateway.metrics();
  return {
    sent,
    counted: sum("requests_total"),
    coldStarts: sum("cold_starts_total"),
    open: sum("open_connections|requests_in_flight|requests_queued"),
    descriptors: gateway.descriptors(),
    residentMib: Math.round(gateway.residentBytes() / MIB),
  };
}

function judge(samples: Sample[], failures: string[]): Line[] {
  const third = Math.max(1, Math.floor(samples.length / 3));
  /** How much a value grew from the middle third of the laps to the last. The first third is the warm-up. */
  const growth = (key: keyof Sample): number => {
    const values = samples.map((each) => each[key]);
    return median(values.slice(-third)) - median(values.slice(-2 * third).slice(0, third));
  };
  const line = (what: string, key: keyof Sample, target: string): Line => ({
    "After each lap": what,
    Values: samples.map((each) => each[key]).join(" "),
    Target: target,
  });
  const { sent, counted, coldStarts } = samples.at(-1) as Sample;
  const total = (what: string, value: number, target = ""): Line => ({
    "After each lap": what,
    Values: String(value),
    Target: target,
  });
  return [
    line("Memory, MiB", "residentMib", verdict("flat", growth("residentMib") < FLAT_MIB)),
    line("Descriptors", "descriptors", verdict("flat", growth("descriptors") <= 0)),
    line("Connections and requests still open", "open", verdict("0", !samples.some(({ open }) => open !== 0))),
    total("Requests sent, in all", sent),
    total("Requests that the metrics counted", counted, verdict("all", counted === sent)),
    total("Cold starts", coldStarts),
    total("Wrong or missing answers", failures.length, verdict("0", failures.length === 0)),
  ];
}

async function measure({ executable, minutes }: Settings): Promise<Line[]> {
  using manifests = new Manifests(SERVICES);
  const { cert, key } = makeCertificate(HOSTS.web);
  const [certFile, keyFile] = [join(manifests.path, "tls.crt"), join(manifests.path, "tls.key")];
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  const tlsPort = await freePort();
  const tls = ["--listen-tls", `127.0.0.1:${tlsPort}`, "--tls-cert", certFile, "--tls-key", keyFile];
  await using gateway = await Gateway.start(executable, ["-f", manifests.path, ...tls]);
  for (const { metadata } of SERVICES) await gateway.untilReady(metadata.name);

  const tally: Tally = { sent: 0, failures: [] };
  const samples: Sample[] = [];
  while (samples.length < minutes) {
    const earlierFailures = tally.failures.length;
    await lap({ port: gateway.port, tlsPort, ca: cert }, tally);
    samples.push(await sample(gateway, tally.sent));
    console.error(`lap ${samples.length}: ${JSON.stringify(samples.at(-1))}`);
    for (const failure of new Set(tally.failures.slice(earlierFailures))) console.error(`  ${failure}`);
  }
  return judge(samples, tally.failures);
}

export const SOAK: Row = { title: "Mixed protocols, aborts and scale cycles", needs: [], measure };
