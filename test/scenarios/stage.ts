/**
 * Each suite in this folder is a function of a stage, which is all that it knows of the platform:
 *
 *   app(env, fields)       a container that runs test/support/app.ts
 *   gunicorn(module)       a container that serves wsgi/MODULE.py; `hasGunicorn` says whether there can be one
 *   bun                    the path of Bun inside `app`
 *   fuse(name)             { env, blow(), mend() }: an app with these variables crashes at its start while blown
 *   apply(service), remove(name)
 *   address, hostOf(name), request(name, path, options)
 *   service(name), revision(name)    in the admin API's shape, with the status that a user of the platform sees
 *   history(revision)      from the admin API
 *   events(name)           [{ reason, message }] about a Service or Revision
 *   crashLines(revision)   the gateway's log lines for its crashes
 *   startsAtOnce           how many instances a suite may start together
 *   startSeconds           a progress deadline that a healthy start meets
 */
import { expect } from "bun:test";
import { eventually } from "../support/eventually.ts";
import { becomes } from "../support/reports.ts";
import { request } from "../support/request.ts";
import { knativeService } from "../support/workload.ts";

/** A Service of one container, with waits as short as they can be. */
export function quick(name, container, { scaling, annotations, ...fields } = {}) {
  return knativeService(name, {
    containers: [container],
    scaling: { window: "6s", ...scaling },
    annotations: { "rouse.dev/min-ready": "1s", ...annotations },
    ...fields,
  });
}

export function deadline(seconds) {
  return { "serving.knative.dev/progress-deadline": `${seconds}s` };
}

/** A probe of one of the app's health checks. */
export function healthProbe(check, fields) {
  return { httpGet: { path: `/health/${check}` }, periodSeconds: 1, ...fields };
}

/** The steps that suites share, on one stage. */
export function stepsOn(stage) {
  const revisionIs = (name, expected) => becomes(() => stage.revision(name), expected);
  const serviceIs = (name, expected) => becomes(() => stage.service(name), expected);

  /** Calls an instance past the gateway, once it listens. */
  function callInstance(revision, path, index = 0) {
    return eventually(async () => {
      const { address } = (await stage.revision(revision)).instances[index];
      expect(address).not.toBe("");
      return (await request(address, address, path)).json;
    });
  }

  return {
    until: becomes,
    revisionIs,
    serviceIs,
    callInstance,
    counters: (revision, index) => callInstance(revision, "/counters", index),
    setHealth: (revision, check, healthy, index) => callInstance(revision, `/health/${check}?set=${healthy}`, index),
    hasEvent: (name, event) =>
      becomes(() => stage.events(name), expect.arrayContaining([expect.objectContaining(event)])),
    /** Applies a Service, and waits until it sends its traffic to this revision. */
    async release(service, revision = `${service.metadata.name}-00001`) {
      await stage.apply(service);
      await serviceIs(service.metadata.name, { ready: "True", traffic: [{ revisionName: revision, percent: 100 }] });
    },
  };
}
