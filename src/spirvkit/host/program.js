// The pipelines of one plan, on one device.

import { bytesOf, cached, fail, roundUp } from "./basics.js";
import { checkDevice, deviceFor } from "./devices.js";
import { RenderPass } from "./drawing.js";
import { Heap } from "./heap.js";
import { Mipmapper } from "./mipmaps.js";
import { ComputePass } from "./passes.js";
import { constantsFor, Pipeline } from "./pipelines.js";
import { Points } from "./points.js";
import { Ring } from "./ring.js";
import { Sampler } from "./samplers.js";
import { Kernels, Scratch } from "./stages.js";
import { Tape } from "./tape.js";

/** @import * as Api from "./library.js" */
/** @import { Log } from "./messages.js" */
/** @import { ModulePlan, PipelinePlan, StagePlan } from "./plan.js" */

const NO_HEAP = "no shader of this program uses the heap; use program.buffer, or pass --overlapping-buffers";

/**
 * @param {PipelinePlan[]} plans to which the caller may add later
 * @param {GPUAdapter | GPUDevice | null} gpu
 * @param {Api.ProgramOptions} options
 * @returns {Promise<Api.Program<Api.Pipelines>>}
 */
export async function programOf(plans, gpu, options = {}) {
  if (!gpu) fail("there is no adapter or device; this browser may lack WebGPU");
  const setups = plans.flatMap((plan) => plan.modules.map((each) => each.webgpu));
  return new Program(plans, "requestDevice" in gpu ? await deviceFor(gpu, setups, options) : gpu, options);
}

export class Program {
  /** @type {Set<Log>} those of the pipelines that have run since the last submit */
  logs = new Set();
  /** @type {Set<GPUCommandEncoder>} those that have passes in the ring, and are not yet submitted */
  #encoders = new Set();
  /** @type {Tape[]} */
  #spareTapes = [];
  /** @type {Map<ModulePlan, GPUShaderModule>} */
  #shaders = new Map();
  /** @type {Mipmapper | undefined} */
  #mipmapper;
  /** @type {Scratch | undefined} */
  #scratch;
  #scratchBytes;
  #plans;
  #print;

  /** @param {PipelinePlan[]} plans @param {GPUDevice} device @param {Api.ProgramOptions} options */
  constructor(plans, device, { print, printfBytes = 65536, scratchBytes, heapBytes = 64 << 20 }) {
    this.device = device;
    this.ring = new Ring(device);
    // A module whose shaders have no use for the heap lacks its file.
    this.heap = typeof Heap === "undefined" ? undefined : new Heap(device, heapBytes, this.ring.step);
    this.#plans = plans;
    this.#print = print;
    this.#scratchBytes = scratchBytes;
    this.printfBytes = roundUp(Math.max(printfBytes, 4), 4);
  }

  /** @param {string} name @param {Api.RenderOptions<Api.Takes>} options */
  async renderPipeline(name, options = {}) {
    const { pipeline, stages, stageOf } = this.#start(name, ["vertex", "fragment"], options);
    const [vertex, fragment] = pipeline.stages;
    const { points, stages: emulated } = vertex.module.webgpu;
    if (emulated) pipeline.kernels = new Kernels(pipeline, emulated, this.scratchFor(emulated), options);
    else if (points) pipeline.points = new Points(pipeline, points, options);
    await pipeline.kernels?.compile(stageOf);
    const {
      buffers,
      targets = [],
      primitive,
      depthStencil,
      multisample,
    } = { ...options, ...(pipeline.kernels ?? pipeline.points)?.state };
    const { sampleCount, colorOutputs } = fragment?.module.webgpu ?? {};
    const samples = multisample?.count ?? 1;
    if (sampleCount && sampleCount !== samples) {
      fail(`${name} was built for ${sampleCount} samples; pass --sample-count ${samples}`);
    }
    // Vulkan lets a shader leave an attachment alone. WebGPU wants that said.
    const written = colorOutputs?.[fragment.name] ?? [];
    const masked = targets.map((each, n) =>
      each && !written.includes(n) ? { ...each, writeMask: 0 } : each,
    );
    pipeline.native = await this.device.createRenderPipelineAsync({
      label: name,
      layout: pipeline.layout,
      vertex: { ...stages[0], buffers },
      fragment: fragment && { ...stages[1], targets: masked },
      primitive: /** @type {GPUPrimitiveState | undefined} */ (primitive),
      ...{ depthStencil, multisample },
    });
    return pipeline;
  }

  /** @param {string} name @param {Api.PipelineOptions<Api.Takes>} options */
  async computePipeline(name, options = {}) {
    const { pipeline, stages } = this.#start(name, ["compute"], options);
    const { layout } = pipeline;
    pipeline.native = await this.device.createComputePipelineAsync({
      label: name,
      layout,
      compute: stages[0],
    });
    return pipeline;
  }

  /** @param {Api.SamplerState} state */
  sampler(state = {}) {
    return new Sampler(this.device, state);
  }

  /** @param {Api.Bytes} data @param {number} usage */
  buffer(data, usage) {
    const buffer = this.device.createBuffer({
      size: roundUp(data.byteLength, 4),
      usage: usage | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
      mappedAtCreation: true,
    });
    new Uint8Array(buffer.getMappedRange()).set(bytesOf(data));
    buffer.unmap();
    return buffer;
  }

  /** @param {number | Api.Bytes} contents */
  allocate(contents) {
    return (this.heap ?? fail(NO_HEAP)).allocate(contents);
  }

  /** @param {Api.Allocation} allocation */
  free(allocation) {
    (this.heap ?? fail(NO_HEAP)).free(allocation);
  }

  /** @param {GPUCommandEncoder} encoder @param {GPURenderPassDescriptor} descriptor */
  beginRenderPass(encoder, descriptor) {
    return new RenderPass(this, encoder, descriptor);
  }

  /** @param {GPUCommandEncoder} encoder */
  beginComputePass(encoder) {
    return new ComputePass(this, encoder);
  }

  /** @param {GPUCommandEncoder} encoder @param {GPUTexture} texture */
  generateMipmaps(encoder, texture) {
    (this.#mipmapper ??= new Mipmapper(this.device)).fill(encoder, texture);
  }

  /** @param {GPUCommandEncoder[]} encoders */
  submit(...encoders) {
    this.device.queue.submit(encoders.map((each) => each.finish()));
    for (const each of encoders) this.#encoders.delete(each);
    const printed = [...this.logs].map((log) => log.drain(this.#print));
    if (this.#encoders.size === 0) {
      this.ring.reset();
      this.logs.clear();
    }
    return Promise.all(printed).then(() => {});
  }

  /** @param {StagePlan} plan */
  scratchFor(plan) {
    return (this.#scratch ??= new Scratch(this.device, plan, this.#scratchBytes));
  }

  /** @param {GPUCommandEncoder} encoder */
  openPass(encoder) {
    this.#encoders.add(encoder);
    return this.#spareTapes.pop() ?? new Tape();
  }

  /** @param {Tape} tape */
  closePass(tape) {
    this.ring.send();
    this.#spareTapes.push(tape);
  }

  /** @param {string} name @param {string[]} kinds of stage @param {Api.PipelineOptions<Api.Takes>} options */
  #start(name, kinds, options) {
    const starts = (/** @type {ModulePlan} */ module) =>
      module.wgsl.entry_points.some((each) => each.stage === kinds[0]) &&
      !(module.webgpu.stages && kinds[0] === "compute");
    const plans = this.#plans.filter((plan) => plan.modules.some(starts));
    const plan = plans.find((each) => each.name === name);
    if (!plan)
      fail(`no pipeline ${name} has a ${kinds[0]} shader; these do: ${plans.map((each) => each.name)}`);
    checkDevice(this.device, plan.modules[0].webgpu, name);
    const pipeline = new Pipeline(this, plan, kinds, options);
    const stageOf = (/** @type {ModulePlan} */ module, /** @type {string} */ entryPoint) => ({
      module: cached(this.#shaders, module, () =>
        this.device.createShaderModule({ label: name, code: module.code }),
      ),
      entryPoint,
      constants: constantsFor(pipeline, module, options.constants ?? {}),
    });
    return { pipeline, stageOf, stages: pipeline.stages.map((each) => stageOf(each.module, each.wgsl_name)) };
  }
}
