// A pipeline: its plan, sorted into what a pass needs for each draw.

import { cached, fail, roundUp } from "./basics.js";
import { VERTEX_SET } from "./fetching.js";
import { HEADER_BYTES, Log, readAbort, readPrintfs } from "./messages.js";
import { packedSize, packerFor } from "./packing.js";
import { BoundGroup, DescriptorSet } from "./sets.js";

/** @import { PipelineOptions, Takes } from "./library.js" */
/** @import { Packer } from "./packing.js" */
/** @import { AbortTable, Binding, Descriptor, HeapBuffer, HostValue, ModulePlan, PipelinePlan } from "./plan.js" */
/** @import { Program } from "./program.js" */
/** @import { Built } from "./samplers.js" */

/**
 * One binding of the WGSL. It is fed by a descriptor set, by a `block` in the ring, or by a resource of the
 * library's `own`.
 * @typedef {Binding & {
 *   layout: GPUBindGroupLayoutEntry, where: string, slot: string,
 *   isOfSet: boolean, isBuiltFor: boolean, block?: HostBlock, own?: GPUBindingResource,
 * }} Entry
 */

/**
 * A buffer of the shaders that lives in the heap.
 * @typedef {{source: HeapBuffer, where: string, isDynamic: boolean}} Tenant
 */

/** A uniform buffer that the library fills: with push constants, the heap's table, or values that it knows. */
export class HostBlock {
  /** Where the ring has these words, if it is still in that epoch. */
  offset = 0;
  epoch = -1;
  pushes = -1;

  /** @param {string} kind @param {number} size @param {HostValue[]} values */
  constructor(kind, size, values) {
    this.isPushConstants = kind === "push-constants";
    this.isHeapRanges = kind === "heap-ranges";
    this.values = values;
    this.words = new Uint32Array(roundUp(size, 4) / 4);
    this.floats = new Float32Array(this.words.buffer);
  }

  /**
   * Take the values as they are now, and say if any has changed.
   * @param {Record<string, number>} known
   */
  update(known) {
    let hasChanged = false;
    for (const { name, type, offset } of this.values) {
      const old = this.words[offset >> 2];
      (type === "f32" ? this.floats : this.words)[offset >> 2] = known[name] ?? 0;
      hasChanged ||= old !== this.words[offset >> 2];
    }
    return hasChanged;
  }

  /** @param {string} name */
  offsetOf(name) {
    for (const each of this.values) if (each.name === name) return each.offset;
    return fail("bad plan");
  }
}

/** One bind group of a pipeline. */
export class Group {
  /** @type {BoundGroup | undefined} */
  #withoutSets;

  /** @param {Pipeline} pipeline @param {Entry[]} entries in the order of their bindings */
  constructor({ device, samplings: all }, entries) {
    this.device = device;
    this.entries = entries;
    this.layout = device.createBindGroupLayout({ entries: entries.map((each) => each.layout) });
    const feeding = entries.filter((each) => !each.block && !each.own).map((each) => each.source.set);
    this.samplings = all.filter((each) => feeding.includes(each.texture[0]));
    this.sets = [...new Set([...this.samplings.map((each) => each.sampler[0]), ...feeding])];
    this.dynamic = entries.filter((each) => each.layout.buffer?.hasDynamicOffset);
    this.hasBlocks = entries.some((each) => each.block);
  }

  /** @param {(DescriptorSet | undefined)[]} sets by their numbers */
  boundTo(sets) {
    if (!this.sets.length) return (this.#withoutSets ??= new BoundGroup(this, sets));
    const owner = sets[this.sets[this.sets.length - 1]];
    const known = owner?.bound.get(this);
    if (known?.isOf(sets)) return known;
    const bound = new BoundGroup(this, sets);
    owner?.bound.set(this, bound);
    return bound;
  }
}

export class Pipeline {
  /** @type {any} the GPURenderPipeline or GPUComputePipeline */
  native;
  /** @type {import("./points.js").Points | undefined} if it draws them as quads */
  points;
  /** @type {import("./stages.js").Kernels | undefined} if some of its stages have become those */
  kernels;
  /** @type {Map<Descriptor, Packer>} */
  #packers = new Map();

  /**
   * @param {Program} program
   * @param {PipelinePlan} plan
   * @param {string[]} stages those that it may have
   * @param {PipelineOptions<Takes>} options
   */
  constructor(program, plan, stages, options) {
    const { device, ring, heap, printfBytes } = program;
    this.device = device;
    this.heap = heap;
    this.name = plan.name;
    this.stages = chosenStages(plan, stages, options.entryPoints);
    const emulated = this.stages[0].module.webgpu.stages;
    this.modules = emulated ? plan.modules : [...new Set(this.stages.map((each) => each.module))];
    this.scratch = emulated && program.scratchFor(emulated);
    this.setup = this.modules[0].webgpu;
    const originals = this.modules.map((each) => each.webgpu.original);
    this.descriptors = originals.flatMap((each) => each.descriptors);
    this.samplings = this.modules
      .flatMap((each) => each.webgpu.samplings)
      .map((each) => ({ ...each, ...this.#called(each.sampler[0], each.sampler[1]) }));
    this.dynamic = (options.dynamic ?? []).map((name) => this.descriptorNamed(name));
    /** @type {Tenant[]} */
    this.tenants = this.modules
      .flatMap((each) => each.webgpu.heapBuffers)
      .map((source) => ({ source, ...this.#called(source.set, source.binding) }))
      .map((each) => ({ ...each, isDynamic: this.dynamic.some((other) => isSameSlot(other, each.source)) }));
    /** @type {Log[]} */
    this.logs = [];
    this.printfBytes = printfBytes;

    const pushed = originals.flatMap((each) => each.pushConstants?.members ?? []);
    this.packPush = packerFor(
      { kind: "struct", name: "", members: pushed },
      `the push constants of ${this.name}`,
    );
    const bindings = new Map(
      this.modules.flatMap((each) => each.bindings).map((each) => [placeOf(each), each]),
    );
    this.entries = [...bindings.values()]
      .sort((a, b) => a.binding - b.binding)
      .map((each) => this.#entry(each));
    const { groups, layout } = this.arrange(emulated?.bindings);
    this.groups = groups;
    this.layout = layout;
    this.blocks = this.entries.flatMap((each) => each.block ?? []);
    this.drawParameters = this.blocks.find((block) =>
      block.values.some(({ name }) => name.startsWith("base_")),
    );
    this.mayWrite = this.entries.some((each) => each.layout.buffer?.type === "storage");
    this.needsUpkeep = this.entries.some(({ emulates }) =>
      ["image", "read-copy", "layers"].includes(emulates?.kind ?? ""),
    );
    this.ringBytes = this.blocks.reduce((sum, each) => sum + roundUp(each.words.byteLength, ring.step), 0);
  }

  /**
   * The bind groups and the layout for some of the bindings, or for all.
   * @param {number[][]} [places] the group and the binding of each
   */
  arrange(places) {
    const chosen = places?.map(([group, binding]) => placeOf({ group, binding }));
    const entries = this.entries.filter((each) => chosen?.includes(placeOf(each)) ?? true);
    const length = Math.max(0, ...entries.map((each) => each.group + 1));
    const inGroup = (/** @type {number} */ group) => entries.filter((each) => each.group === group);
    const groups = Array.from({ length }, (_, group) => new Group(this, inGroup(group)));
    const { immediateSize } = this.setup;
    const layout = this.device.createPipelineLayout({
      bindGroupLayouts: groups.map((each) => each.layout),
      ...(immediateSize > 0 && { immediateSize }),
    });
    return { groups, layout };
  }

  /** A shader that has no use for a block lacks it. @param {string} kind */
  blockOf(kind) {
    return this.entries.find((each) => each.source.kind === kind)?.block;
  }

  /** @param {number} set @param {object} resources */
  descriptorSet(set, resources) {
    return new DescriptorSet(this, set, resources);
  }

  /** @param {string} block @param {unknown} values */
  pack(block, values) {
    const descriptor = this.descriptorNamed(block);
    const type = descriptor.type ?? fail(`${block} of ${this.name} is no buffer`);
    const least = this.#entriesOf(descriptor).map((each) => each.layout.buffer?.minBindingSize ?? 0);
    const bytes = new Uint8Array(roundUp(Math.max(packedSize(type, values), ...least), 4));
    cached(this.#packers, descriptor, () => packerFor(type, block))(new DataView(bytes.buffer), 0, values);
    return bytes;
  }

  /** @param {string} image */
  formatOf(image) {
    const [entry] = this.#entriesOf(this.descriptorNamed(image));
    const format = entry?.layout.storageTexture?.format ?? entry?.emulates?.format;
    return format ?? fail(`${this.name} uses no storage image ${image}`);
  }

  /** @param {string} name @param {number} [set] */
  descriptorNamed(name, set) {
    const candidates = this.descriptors.filter((each) => each.set === (set ?? each.set));
    const known = [...new Set(candidates.flatMap((each) => each.names))].join(", ") || "none";
    const place = set === undefined ? this.name : `set ${set} of ${this.name}`;
    return (
      candidates.find((each) => each.names.includes(name)) ?? fail(`${place} has no ${name}; it has ${known}`)
    );
  }

  /** @param {number} set @param {number} binding @param {number} length of the array that the host gives */
  checkLength(set, binding, length) {
    const descriptor = this.descriptors.find((each) => each.set === set && each.binding === binding);
    const entries = descriptor ? this.#entriesOf(descriptor) : [];
    const room = descriptor?.count ?? Math.max(0, ...entries.map((each) => each.source.element + 1));
    const isUnbounded = !descriptor?.count && entries.some((each) => each.emulates?.kind === "layers");
    if (entries.length && length > room && !isUnbounded) {
      const advice = descriptor?.count ? "" : `; pass --array-size ${set}:${binding}=${length}`;
      fail(`${entries[0].where} has room for ${room} elements, not ${length}${advice}`);
    }
  }

  /** @param {Descriptor} descriptor */
  #entriesOf({ set, binding }) {
    return this.entries.filter(
      ({ isOfSet, source }) => isOfSet && source.set === set && source.binding === binding,
    );
  }

  /** What messages call a descriptor. @param {number} set @param {number} binding */
  #called(set, binding) {
    const name = this.descriptors.find((each) => each.set === set && each.binding === binding)?.names[0];
    return {
      slot: `${set}:${binding}`,
      where: `${name ?? "the binding"} (${set}:${binding}) of ${this.name}`,
    };
  }

  /** @param {string} kind of a binding's source @param {(table: AbortTable) => boolean} isItsPlace */
  #logFor(kind, isItsPlace) {
    for (const { aborts, printf } of [...this.modules].reverse()) {
      if (aborts && isItsPlace(aborts)) return new Log(this.device, aborts.size, aborts.sites, readAbort);
      if (printf && kind === "printf")
        return new Log(this.device, HEADER_BYTES + this.printfBytes, printf.sites, readPrintfs);
    }
  }

  /** @param {Binding} binding @returns {Entry} */
  #entry(binding) {
    const { source } = binding;
    const isSame = (/** @type {{set: number, binding: number}} */ other) =>
      source.kind === "descriptor" && isSameSlot(other, source);
    const { entries } = this.setup.bindGroupLayouts[binding.group];
    const layout = structuredClone(
      entries.find((each) => each.binding === binding.binding) ?? fail("bad plan"),
    );
    const isBuiltFor = this.samplings.some(({ sampler: [set, binding] }) => isSame({ set, binding }));
    const entry = {
      ...binding,
      ...this.#called(source.set, source.binding),
      layout,
      isBuiltFor,
      isOfSet: false,
    };
    if (source.kind === "sampler-states") return entry;
    if (source.kind === "heap" && this.heap)
      return { ...entry, where: `the heap of ${this.name}`, own: { buffer: this.heap.buffer } };
    const log = this.#logFor(source.kind, isSame);
    if (log) {
      this.logs.push(log);
      return { ...entry, own: { buffer: log.buffer } };
    }
    const own = this.scratch?.bindings[source.kind];
    if (own) return { ...entry, own };
    if (source.kind === "vertex-buffer") {
      const where = `the vertex data of ${this.name}`;
      return { ...entry, where, source: { ...source, set: VERTEX_SET }, isOfSet: true };
    }
    if (layout.buffer)
      layout.buffer.hasDynamicOffset = source.kind !== "descriptor" || this.dynamic.some(isSame);
    if (source.kind === "descriptor") return { ...entry, isOfSet: true };
    const values = this.setup.hostValues.filter((each) => placeOf(each) === placeOf(binding));
    return { ...entry, block: new HostBlock(source.kind, layout.buffer?.minBindingSize ?? 0, values) };
  }
}

/** @param {{group: number, binding: number}} place */
const placeOf = ({ group, binding }) => `${group}:${binding}`;

/** @type {(...both: {set: number, binding: number}[]) => boolean} */
const isSameSlot = (one, other) => one.set === other.set && one.binding === other.binding;

/** @param {PipelinePlan} plan @param {string[]} stages @param {string[]} [names] */
function chosenStages(plan, stages, names) {
  const all = plan.modules.flatMap((module) =>
    module.wgsl.entry_points.map((entry) => ({ module, ...entry })),
  );
  return stages.flatMap((stage) => {
    const own = all.filter((each) => each.stage === stage);
    const chosen = own.length > 1 ? own.filter((each) => names?.includes(each.name)) : own;
    if (own.length > 1 && chosen.length !== 1) {
      fail(`${plan.name} has the ${stage} shaders ${own.map((each) => each.name)}; name one in entryPoints`);
    }
    return chosen;
  });
}

/**
 * The `constants` of a stage. As on Vulkan, an id that it lacks is passed over.
 * @param {Pipeline} pipeline
 * @param {ModulePlan} module
 * @param {object} given
 */
export function constantsFor(pipeline, module, given) {
  /** @type {Record<number, number>} */
  const constants = {};
  const all = pipeline.modules.flatMap((each) => each.webgpu.original.constants);
  for (const [key, value] of Object.entries(given)) {
    const id = /^\d+$/.test(key) ? Number(key) : all.find((each) => each.name === key)?.id;
    if (id === undefined)
      fail(`${pipeline.name} has no constant ${key}; it has ${all.map((each) => each.name)}`);
    const own = module.webgpu.original.constants.find((each) => each.id === id);
    const asStored = own?.kind === "float" && own.bits === 32 ? Math.fround : Number;
    if (module.wgsl.overrides.some((each) => each.id === id)) constants[id] = Number(value);
    else if (own && asStored(Number(value)) !== asStored(Number(own.value))) {
      const advice = `pass --set-spec-const ${id}=${value}`;
      fail(`the constant ${own.name || id} of ${pipeline.name} is frozen at ${own.value}; ${advice}`);
    }
  }
  return constants;
}
