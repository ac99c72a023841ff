// Getting a device that can run a program, or saying what the caller's own lacks.

import { fail } from "./basics.js";

/** @import { ProgramOptions } from "./library.js" */
/** @import { Setup } from "./plan.js" */

// What Vulkan programs take for granted, and so is asked for wherever it can be had.
const USUAL_FEATURES = /** @type {GPUFeatureName[]} */ ([
  "indirect-first-instance",
  "float32-filterable",
  "float32-blendable",
  "depth-clip-control",
  "depth32float-stencil8",
]);

/**
 * An adapter may lack what some pipeline needs. That is an error only if the pipeline is made.
 * @param {GPUAdapter} adapter
 * @param {Setup[]} setups
 * @param {ProgramOptions} options
 */
export function deviceFor(adapter, setups, { features = [], limits = {}, heapBytes = 0 }) {
  const wanted = [...USUAL_FEATURES, ...setups.flatMap((each) => each.requiredFeatures)];
  const requiredLimits = { ...limits };
  const ofHeap = { maxBufferSize: heapBytes, maxStorageBufferBindingSize: heapBytes };
  const needs = [ofHeap, ...setups.map((each) => each.requiredLimits)];
  for (const [name, value] of needs.flatMap(Object.entries)) {
    requiredLimits[name] = Math.max(requiredLimits[name] ?? 0, Math.min(value, limitOf(adapter, name)));
  }
  const requiredFeatures = [
    ...new Set([...features, ...wanted.filter((each) => adapter.features.has(each))]),
  ];
  return adapter.requestDevice({ requiredFeatures, requiredLimits });
}

/** @param {GPUDevice} device @param {Setup} setup @param {string} name of the pipeline */
export function checkDevice(device, setup, name) {
  const { requiredFeatures, requiredLimits, wgslLanguageFeatures, subgroupSize } = setup;
  const language = globalThis.navigator?.gpu?.wgslLanguageFeatures;
  const lacking = [
    ...requiredFeatures.filter((each) => !device.features.has(each)).map((each) => `the feature ${each}`),
    ...wgslLanguageFeatures.filter((each) => language?.has(each) === false).map((each) => `${each} in WGSL`),
    ...Object.entries(requiredLimits)
      .filter(([limit, value]) => limitOf(device, limit) < value)
      .map(([limit, value]) => `a ${limit} of ${value}`),
  ];
  if (lacking.length) {
    const needs = lacking.join(" and ");
    const forArrays = /maxSample/.test(needs) ? ", and for arrays --texture SET:BINDING=layers" : "";
    fail(`${name} needs ${needs}, which the device lacks; see --feature and --fit-limits${forArrays}`);
  }
  if (subgroupSize && requiredFeatures.includes("subgroups")) checkSubgroups(device, subgroupSize, name);
}

/** @param {GPUDevice} device @param {number} size @param {string} name */
function checkSubgroups({ adapterInfo: { subgroupMinSize: least, subgroupMaxSize: most } }, size, name) {
  if (least !== size || most !== size) {
    fail(
      `${name} needs subgroups of ${size}, and the device's have ${least} to ${most} invocations; ` +
        `pass --subgroup-size ${size} without --feature subgroups`,
    );
  }
}

/** @param {GPUAdapter | GPUDevice} gpu @param {string} name @returns {number} */
const limitOf = (gpu, name) => /** @type {any} */ (gpu.limits)[name] ?? 0;
