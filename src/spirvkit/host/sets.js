// Descriptor sets. One holds resources by Vulkan's bindings, and makes a bind group for each pipeline.

import { cached, fail, requireUsage, roundUp } from "./basics.js";
import { asLayers } from "./copies.js";
import { imageResource, partOf } from "./images.js";
import { usesIn } from "./overlaps.js";
import { samplerResource, samplerTable } from "./samplers.js";

/** @import { Upkeep } from "./images.js" */
/** @import { Entry, Group, Pipeline } from "./pipelines.js" */
/** @import { Chunk } from "./ring.js" */

export class DescriptorSet {
  /** @type {Map<number, any[]>} the elements of each binding */
  #resources = new Map();
  /** @type {WeakMap<Entry, {resource: GPUBindingResource, upkeep: Upkeep[]}>} */
  #fed = new WeakMap();
  /** @type {WeakMap<Group, BoundGroup>} the latest that it was part of */
  bound = new WeakMap();

  /** @param {Pipeline} pipeline @param {number} set @param {object} resources */
  constructor(pipeline, set, resources) {
    this.device = pipeline.device;
    this.heap = pipeline.heap;
    this.set = set;
    for (const [key, given] of Object.entries(resources)) {
      const binding = /^\d+$/.test(key) ? Number(key) : pipeline.descriptorNamed(key, set).binding;
      this.#resources.set(binding, Array.isArray(given) ? given : [given]);
      pipeline.checkLength(set, binding, Array.isArray(given) ? given.length : 1);
    }
    for (const entry of pipeline.entries) if (entry.isOfSet && entry.source.set === set) this.feed(entry);
    for (const tenant of pipeline.tenants) if (tenant.source.set === set) this.heap?.rangeOf(tenant, this);
    // What needs no other set can be checked now, which is nearer to the mistake than a draw is.
    const own = pipeline.samplings.filter(({ sampler, texture }) => sampler[0] === set && texture[0] === set);
    samplerTable(own, Array(set + 1).fill(this));
  }

  /**
   * What to bind for an entry of a pipeline.
   * @param {Entry} entry
   */
  feed(entry) {
    return cached(this.#fed, entry, () => {
      /** @type {Upkeep[]} */
      const upkeep = [];
      return { resource: this.#resourceFor(entry, upkeep), upkeep };
    });
  }

  /**
   * As on Vulkan, an array may be bound in part. WebGPU wants something for each element.
   * @param {number} binding @param {number} element @param {string} where
   */
  element(binding, element, where) {
    const elements = this.#resources.get(binding) ?? fail(`${where} is not in the set`);
    return elements[element] ?? elements.find(Boolean) ?? fail(`${where} is empty`);
  }

  /** @param {Entry} entry @param {Upkeep[]} upkeep @returns {GPUBindingResource} */
  #resourceFor(entry, upkeep) {
    const { layout, source, emulates, where } = entry;
    const given = this.element(source.binding, source.element, where);
    const isWhole = emulates?.kind === "layers" || emulates?.kind === "shared-sampler";
    const all = (isWhole && this.#resources.get(source.binding)) || [given];
    if (layout.sampler)
      return samplerResource(
        entry,
        all.filter(Boolean).map((each) => each.sampler ?? each),
      );
    const part =
      emulates?.kind === "layers" && all.length > 1
        ? asLayers(this.device, entry, all.map(partOf), upkeep)
        : partOf(given);
    const takesImage = !layout.buffer || entry.emulates?.kind === "image";
    if (takesImage && part.texture instanceof GPUTexture)
      return imageResource(this.device, entry, part, upkeep);
    return layout.buffer
      ? bufferResource(entry, given, this.heap)
      : fail(`${where} needs a GPUTexture, or { texture }`);
  }
}

/** @param {Entry} entry @param {any} given @param {import("./heap.js").Heap} [heap] @returns {GPUBufferBinding} */
function bufferResource({ layout, where }, given, heap) {
  const {
    buffer,
    offset = 0,
    size = buffer?.size - offset,
  } = given instanceof GPUBuffer ? { buffer: given } : given;
  if (!(buffer instanceof GPUBuffer)) fail(`${where} needs a GPUBuffer, or { buffer, offset, size }`);
  requireUsage(buffer, where, layout.buffer?.type === "uniform" ? "UNIFORM" : "STORAGE");
  // WGSL counts the padding at the end of a block, so a range that Vulkan takes may have to grow.
  const least = layout.buffer?.minBindingSize ?? 0;
  if (offset + least > buffer.size) fail(`${where} needs ${least} bytes, and has ${buffer.size - offset}`);
  const whole = heap?.is(buffer) ? roundUp(size, 4) : size; // an allocation may end within a word
  return { buffer, offset, size: Math.max(whole, least) };
}

/** The resources of one group of a pipeline. With --fit-limits, those may come from several sets. */
export class BoundGroup {
  /** @type {Map<Chunk | null, GPUBindGroup>} */
  #byChunk = new Map();

  /** @param {Group} group @param {(DescriptorSet | undefined)[]} sets by their numbers */
  constructor(group, sets) {
    this.group = group;
    this.sets = group.sets.map((set) => sets[set]);
    samplerTable(group.samplings, sets);
    this.fed = group.entries.map((entry) => {
      const set = sets[entry.source.set];
      if (entry.source.kind === "sampler-states") return this.#tableFor(entry, sets);
      return entry.isOfSet
        ? (set ?? fail(`no descriptor set is bound for ${entry.where}`)).feed(entry)
        : null;
    });
    this.upkeep = this.fed.flatMap((each) => each?.upkeep ?? []);
    /** @type {import("./overlaps.js").Use[]} */
    this.uses = usesIn(this);
  }

  /** @param {Entry} entry @param {(DescriptorSet | undefined)[]} sets */
  #tableFor({ source, layout }, sets) {
    const { device, samplings } = this.group;
    const table = samplerTable(
      samplings.filter((each) => each.texture[0] === source.set),
      sets,
    );
    const size = Math.max(table.byteLength, layout.buffer?.minBindingSize ?? 0);
    const buffer = device.createBuffer({ size, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
    device.queue.writeBuffer(buffer, 0, table);
    return { resource: { buffer }, upkeep: [] };
  }

  /** @param {(DescriptorSet | undefined)[]} sets */
  isOf(sets) {
    for (let n = 0; n < this.sets.length; n++) if (this.sets[n] !== sets[this.group.sets[n]]) return false;
    return true;
  }

  /** @param {Chunk | null} chunk which has the blocks of the host */
  bindGroup(chunk) {
    return this.#byChunk.get(chunk) ?? this.#make(chunk);
  }

  /** @param {Chunk | null} chunk */
  #make(chunk) {
    const { device, layout, entries } = this.group;
    const resources = entries.map(({ layout: { binding, buffer }, own }, n) => ({
      binding,
      resource: this.fed[n]?.resource ??
        own ?? { buffer: /** @type {Chunk} */ (chunk).buffer, size: buffer?.minBindingSize },
    }));
    const made = device.createBindGroup({ layout, entries: resources });
    this.#byChunk.set(chunk, made);
    return made;
  }
}
