import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const CONTEXT = { progressDeadlineMs: 600_000, probeStrategies: ["auto", "tcp"], allowHostAccess: false };

/** A temporary folder with these files, by relative path. */
export async function folderOf(files) {
  const path = await mkdtemp(join(tmpdir(), "rouse-manifests-"));
  for (const [name, content] of Object.entries(files)) await Bun.write(join(path, name), content);
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true }) };
}

export const HELLO = `apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: "1"
        autoscaling.knative.dev/max-scale: "5"
    spec:
      containers:
        - image: example.com/hello:1
          env:
            - name: GREETING
              value: "grüß dich 👋"
`;
