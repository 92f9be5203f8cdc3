import { expect, test } from "bun:test";
import { ObjectStore } from "../../../src/platform/local/object-store.ts";
import { ServiceApplier } from "../../../src/platform/local/service-applier.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

const metadata = { namespace: "default", name: "web" };
const refOf = (kind) => ({ kind, ...metadata });

/** Applies one document for each command. The test plays the controller. */
function applying(...commands) {
  const store = new ObjectStore(new SimulatedClock(), { changed() {}, removed() {} });
  const applier = new ServiceApplier(store);
  const documentOf = (command) => ({
    metadata,
    spec: { template: { spec: { containers: [{ command: [command] }] } } },
  });
  applier.apply(commands.map(documentOf));
  return {
    applied: () => store.get(refOf("KnativeService")).spec.template.spec.containers[0].command[0],
    configure: () => store.put("Configuration", { metadata, spec: store.get(refOf("KnativeService")).spec }),
    observe(kind, conditions = []) {
      const ref = refOf(kind);
      store.write({
        op: "status",
        ref,
        status: { observedGeneration: store.get(ref).metadata.generation, conditions },
      });
      applier.proceed(ref);
    },
  };
}

test("a Service's next document waits for the revision of the one before, though its status is written first", () => {
  const { applied, configure, observe } = applying("a", "b", "c");
  for (const command of ["a", "b"]) {
    observe("KnativeService");
    configure();
    observe("KnativeService");
    expect(applied()).toBe(command);
    observe("Configuration");
  }
  expect(applied()).toBe("c");
});

test("a document that gets no Configuration does not hold up the next", () => {
  const { applied, observe } = applying("a", "b");
  observe("KnativeService", [{ type: "ConfigurationsReady", status: "False", reason: "InvalidSpec" }]);
  expect(applied()).toBe("b");
});
