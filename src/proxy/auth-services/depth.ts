import { findNamed } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";

/** Counts the calls that led to a request. It is a field so that a loop through a load balancer is seen too. */
export const DEPTH = "Rouse-Auth-Depth";
export const DEPTH_NAME = DEPTH.toLowerCase();

/** Whether the request is some gateway's call to an auth service, or claims to be. */
export function isAuthCall({ fields }: RequestHead): boolean {
  return findNamed(fields, DEPTH_NAME) !== undefined;
}
