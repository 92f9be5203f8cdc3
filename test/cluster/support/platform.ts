import { Faults } from "../../../src/model/faults.ts";
import { keyOf, refOf } from "../../../src/model/object.ts";
import { createKubernetesPlatform } from "../../../src/platform/kubernetes/platform.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { onCleanUp } from "./clean-up.ts";
import { KUBECONFIG, quietLogger } from "./cluster.ts";

/**
 * Starts the Kubernetes platform in this process, without a gateway. `seen(kind, name)` is the object as the platform
 * last reported it, and `history` has every report.
 */
export async function startPlatform(namespace, options = {}) {
  const warnings = [];
  const platform = createKubernetesPlatform({
    kubeconfig: KUBECONFIG,
    namespaces: [namespace.name],
    ownNamespace: namespace.name,
    knative: true,
    clock: systemClock,
    logger: { ...quietLogger, warn: (message, fields) => warnings.push({ message, ...fields }) },
    faults: new Faults(systemClock, quietLogger),
    ...options,
  });
  onCleanUp(() => platform.stop());
  const objects = new Map();
  const history = [];
  const note = (ref, object) => {
    objects.set(keyOf(ref), object);
    history.push({ ...ref, object });
  };
  await platform.start({ changed: (kind, object) => note(refOf(kind, object), object), removed: (ref) => note(ref) });

  const ref = (kind, name) => ({ kind, namespace: namespace.name, name });
  const seen = (kind, name) => objects.get(keyOf(ref(kind, name)));
  /**
   * Opens a workload. `told` is its state at the last change callback, so a change without a callback never shows
   * there.
   */
  const open = (kind, name) => {
    const workload = platform.open(ref(kind, name), [{ name: "web", target: "http", protocol: "detect" }], () => {
      workload.told = workload.state();
    });
    workload.told = workload.state();
    onCleanUp(() => workload.close());
    return workload;
  };
  return { platform, ref, seen, open, history, warnings };
}
