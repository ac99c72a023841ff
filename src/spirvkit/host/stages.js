// Geometry, tessellation, task and mesh shaders: kernels that run before the render pass, and then one draw.

import { fail, requireUsage } from "./basics.js";
import { Fetching } from "./fetching.js";
import { Log } from "./messages.js";

/** @import { RenderPass } from "./drawing.js" */
/** @import { RenderOptions, Takes, Viewport } from "./library.js" */
/** @import { Group, HostBlock, Pipeline } from "./pipelines.js" */
/** @import { ModulePlan, StagePlan } from "./plan.js" */

const MOST_DRAWS = 1 << 16; // in one pass
const MOST_SCRATCH_BYTES = 2 ** 31; // so that an index can name a corner of any record

/** The buffers that all such pipelines of a program share. Each render pass uses them afresh. */
export class Scratch {
  /** @param {GPUDevice} device @param {StagePlan} plan */
  constructor(device, { drawOffset, drawStride }, bytes = 64 << 20) {
    const { maxStorageBufferBindingSize, maxBufferSize } = device.limits;
    const most = Math.min(maxStorageBufferBindingSize, maxBufferSize, MOST_SCRATCH_BYTES);
    if (!(bytes >= 4 && bytes <= most && bytes % 4 === 0))
      fail(`scratchBytes must be a multiple of 4 up to the device's largest storage buffer, ${most}`);
    const { STORAGE, INDEX, UNIFORM, INDIRECT } = GPUBufferUsage;
    this.words = device.createBuffer({ size: bytes, usage: STORAGE | INDEX });
    const size = drawOffset + MOST_DRAWS * drawStride;
    this.commands = device.createBuffer({ size, usage: STORAGE | UNIFORM | INDIRECT });
    this.overflow = new Log(device, 8, [], (_, view, print) => {
      const [dropped, words] = [view.getUint32(0, true), view.getUint32(4, true)];
      const advice = `raise scratchBytes from ${bytes} to at least ${4 * words}, or draw less in one pass`;
      if (dropped) print(`spirvkit: no scratch memory for ${dropped} of the draws; ${advice}`, true);
    });
    /** @type {Record<string, GPUBufferBinding | undefined>} by the kinds of their sources */
    this.bindings = {
      scratch: { buffer: this.words },
      "scratch-results": { buffer: this.words },
      commands: { buffer: this.commands },
      "command-jobs": { buffer: this.commands, size: drawOffset },
      overflow: { buffer: this.overflow.buffer },
    };
  }
}

export class Kernels {
  /** @type {{native: GPUComputePipeline, groups: Group[], offset: number | null}[]} */
  #steps = [];
  /** @type {Viewport[] | undefined} the last that were checked */
  #apart;

  /** @param {Pipeline} pipeline @param {StagePlan} plan @param {Scratch} scratch @param {RenderOptions<Takes>} options */
  constructor(pipeline, plan, scratch, { buffers = [], primitive, depthStencil, patchControlPoints = 0 }) {
    const { name } = pipeline;
    this.pipeline = pipeline;
    this.plan = plan;
    this.scratch = scratch;
    pipeline.logs.push(scratch.overflow);
    this.values = /** @type {HostBlock} */ (pipeline.blockOf("stage-draw"));
    this.topology = 0;
    this.patchSize = patchControlPoints;
    if (plan.vertices) {
      const known = Object.keys(plan.topologies);
      const topology = primitive?.topology ?? known[0];
      if (!known.includes(topology)) fail(`${name} draws a ${known.join(" or a ")}, and no ${topology}`);
      const isPatchSize = Number.isInteger(this.patchSize) && this.patchSize > 0 && this.patchSize <= 32;
      if (topology === "patch-list" && !isPatchSize) fail(`${name} needs patchControlPoints, from 1 to 32`);
      this.topology = plan.topologies[topology];
      const why = ", which a kernel reads,";
      this.fetching = new Fetching(pipeline, plan.vertices, plan.vertices.locations, buffers, why);
    }
    const hasBias = plan.primitive.topology === "triangle-list" && !plan.hasQuads;
    const noBias = { depthBias: 0, depthBiasSlopeScale: 0, depthBiasClamp: 0 };
    /** What takes the place of the caller's state. */
    this.state = {
      buffers: [],
      primitive: { ...primitive, stripIndexFormat: undefined, ...plan.primitive },
      depthStencil: depthStencil && { ...depthStencil, ...(!hasBias && noBias) },
    };
  }

  /** @param {(module: ModulePlan, name: string) => GPUProgrammableStage} stageOf */
  async compile(stageOf) {
    const { device, name: label, modules } = this.pipeline;
    const made = this.plan.steps.map(async ({ module, entryPoint, bindings, commandOffset }) => {
      const { groups, layout } = this.pipeline.arrange(bindings);
      const entry = modules[module].wgsl.entry_points.find((each) => each.name === entryPoint);
      const compute = stageOf(modules[module], entry?.wgsl_name ?? fail("bad plan"));
      const native = await device.createComputePipelineAsync({ label, layout, compute });
      return { native, groups, offset: commandOffset };
    });
    this.#steps = await Promise.all(made);
  }

  /** @type {(pass: RenderPass, isIndexed: boolean, ...command: number[]) => void} in the order of `drawIndexed` */
  draw(pass, isIndexed, count, instances, first, vertexOffset, firstInstance) {
    const { values } = pass;
    values.draw_count = count;
    values.draw_instances = instances;
    values.draw_first = first;
    values.draw_vertex_offset = vertexOffset;
    values.draw_first_instance = firstInstance;
    this.#start(pass, isIndexed);
    pass.prepareDraw(isIndexed ? vertexOffset : first, firstInstance, 0);
    this.#run(pass);
  }

  /** @param {RenderPass} pass @param {number} x @param {number} y @param {number} z */
  drawMeshTasks(pass, x, y, z) {
    const { values } = pass;
    values.groups_x = x;
    values.groups_y = y;
    values.groups_z = z;
    this.#start(pass, null);
    pass.prepareDraw(0, 0, 0);
    this.#run(pass);
  }

  /**
   * `isIndexed` is null for mesh tasks.
   * @type {(pass: RenderPass, isIndexed: boolean | null, buffer: GPUBuffer, start: number, index: number) => void}
   */
  drawIndirect(pass, isIndexed, buffer, start, index) {
    requireUsage(buffer, "a buffer of draws that a kernel reads", "STORAGE");
    const { drawParameters } = this.pipeline;
    const bases = start + (isIndexed ? 12 : 8);
    pass.values.draw_vertex_offset = 0;
    this.#start(pass, isIndexed);
    // The GPU writes to the slots of these blocks, so no other draw can share them.
    this.values.epoch = -1;
    if (drawParameters) drawParameters.epoch = -1;
    pass.prepareDraw(0, 0, index);
    if (drawParameters) pass.fill(drawParameters, buffer, bases, 2);
    if (isIndexed === null) pass.fill(this.values, buffer, start, 3, this.values.offsetOf("groups_x"));
    else {
      pass.fill(this.values, buffer, start, isIndexed ? 4 : 3);
      pass.fill(this.values, buffer, bases + 4, 1, this.values.offsetOf("draw_first_instance"));
    }
    this.#run(pass);
  }

  /** @param {RenderPass} pass @param {boolean | null} isIndexed */
  #start(pass, isIndexed) {
    const { plan, fetching, pipeline } = this;
    const { values } = pass;
    if (fetching && isIndexed === null) fail(`${pipeline.name} has no mesh shader`);
    if (!fetching && isIndexed !== null) fail(`${pipeline.name} has a mesh shader; call drawMeshTasks`);
    if (plan.hasLayers && values.layer === undefined)
      fail(`${pipeline.name} draws to layers; give each a pass of its own, and call setLayer`);
    if (plan.hasViewports && (!pass.viewports || pass.viewports !== this.#apart))
      this.#apart = requireApart(
        pass.viewports ?? fail(`${pipeline.name} chooses viewports; call setViewports`),
      );
    if (plan.hasQuads) pass.requireViewport();
    values.draw_number = (values.draw_number ?? -1) + 1;
    if (values.draw_number >= MOST_DRAWS) fail(`a pass has room for ${MOST_DRAWS} draws with these stages`);
    values.topology = this.topology;
    values.patch_size = this.patchSize;
    if (fetching) pass.fetchWith(fetching, isIndexed === true);
  }

  /** @param {RenderPass} pass */
  #run(pass) {
    const { plan, scratch } = this;
    const before = pass.tapeBefore();
    for (const { native, groups, offset } of this.#steps) {
      before.setPipeline(native);
      pass.bindOn(before, groups);
      if (offset === null) before.dispatch(1, 1, 1);
      else before.dispatchIndirect(scratch.commands, offset);
    }
    const command = plan.drawOffset + pass.values.draw_number * plan.drawStride;
    pass.borrowIndexBuffer(scratch.words);
    const viewports = plan.hasViewports ? pass.viewports : undefined;
    for (let index = (viewports?.length ?? 1) - 1; index >= 0; index--) {
      if (viewports) {
        pass.useViewport(viewports, index);
        pass.prepare();
      }
      pass.tape.drawIndirect(true, scratch.commands, command);
    }
  }
}

/** Each is drawn by itself, which keeps the order of primitives only if no two overlap. @param {Viewport[]} viewports */
function requireApart(viewports) {
  const areas = viewports.map((each) => common(each, each.scissor));
  areas.forEach((area, index) => {
    const other = areas.findIndex((each, n) => n < index && isFilled(common(area, each)));
    if (other >= 0) fail(`the viewports ${other} and ${index} overlap; part them by their scissors`);
  });
  return viewports;
}

/** @param {Viewport["scissor"]} a @param {Viewport["scissor"]} b */
function common(a, b) {
  const [x, y] = [Math.max(a.x, b.x), Math.max(a.y, b.y)];
  const width = Math.min(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: Math.min(a.y + a.height, b.y + b.height) - y };
}

/** @param {Viewport["scissor"]} area */
const isFilled = ({ width, height }) => width > 0 && height > 0;
