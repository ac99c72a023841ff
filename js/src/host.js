// The whole host library, for pipelines that are only known at run time. A module that `--host` wrote has
// only the parts that its own plans need, so here it gives its plans and nothing else.

import { version } from "../dist/facts.js";
import { bytesOf, cached, fail, isBytes } from "../dist/basics.js";
import { nameByHash } from "../dist/hashes.js";
import { programOf } from "../dist/program.js";

/** @import { Settings, Shaders } from "./host.js" */
/** @import { Translation } from "./index.js" */
/** @import { PipelinePlan } from "../dist/plan.js" */

/** @param {GPUAdapter | GPUDevice | null} gpu @param {Settings<unknown>} settings */
export async function createProgram(gpu, { baked, translate, ...options } = {}) {
  if (baked && baked.version !== version) {
    fail(`this is version ${version}, and the baked module is of ${baked.version}; write it again`);
  }
  const bakedPlans = /** @type {PipelinePlan[]} */ (baked?.plans ?? []);
  const plans = [...bakedPlans];
  const program = await programOf(plans, gpu, options);
  /** @type {Map<string, string>} by the whole plan, so that equal ones share their shader modules */
  const names = new Map();

  /** @param {readonly Translation<unknown>[]} translations */
  function added(translations) {
    if (!translations.every((each) => each?.report?.webgpu?.original && each.report.wgsl)) {
      fail("a pipeline is a name, the bytes of its stages, or what `translate` gave for them as WGSL");
    }
    const modules = translations.map(({ code, report }) => ({ ...report, code, passes: null }));
    return cached(names, JSON.stringify(modules), () => {
      const name = `translation ${names.size + 1}`;
      plans.push({ name, modules: /** @type {any} */ (modules) });
      return name;
    });
  }

  /** @param {string | Shaders} shaders */
  async function nameOf(shaders) {
    if (typeof shaders === "string") return shaders;
    const given = [shaders].flat();
    if (!given.every(isBytes)) return added(/** @type {Translation[]} */ (given));
    const stages = given.map((each) => Uint8Array.from(bytesOf(each))); // the caller may reuse them at once
    const name = await nameByHash(bakedPlans, stages);
    if (name !== undefined) return name;
    if (!translate) fail("these shaders are not baked, and `createProgram` was given no `translate`");
    return added(await translate(stages));
  }

  for (const method of /** @type {const} */ (["renderPipeline", "computePipeline"])) {
    const byName = program[method].bind(program);
    program[method] = async (shaders, options) => byName(await nameOf(shaders), options);
  }
  return program;
}
