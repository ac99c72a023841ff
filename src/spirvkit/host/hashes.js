// Finding a pipeline by the SPIR-V that it was made from.

import { bytesOf, fail } from "./basics.js";

/** @import { Bytes } from "./library.js" */
/** @import { PipelinePlan } from "./plan.js" */

/** @param {readonly PipelinePlan[]} plans @param {readonly Bytes[]} stages in any order */
export async function nameByHash(plans, stages) {
  const wanted = asSet(await Promise.all(stages.map(sha256)));
  const found = plans.filter(
    (plan) => asSet(plan.modules.map((each) => each.webgpu.original.sha256)) === wanted,
  );
  if (new Set(found.map((plan) => asSet(plan.modules.map((each) => JSON.stringify(each))))).size > 1) {
    fail(
      `${found.map((each) => each.name).join(" and ")} are variants of these shaders; ask for one by name`,
    );
  }
  return found[0]?.name;
}

/** @param {Bytes} data */
export async function sha256(data) {
  const digest = await crypto.subtle.digest("SHA-256", bytesOf(data).slice());
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {(string | null)[]} items */
const asSet = (items) => [...new Set(items)].sort().join();
