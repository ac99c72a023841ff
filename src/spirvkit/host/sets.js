// Descriptor sets. One holds resources by Vulkan's bindings, and makes a bind group for each pipeline.

import { cached, fail, requireUsage } from "./basics.js";
import { imageResource } from "./images.js";
import { Sampler } from "./samplers.js";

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
    this.set = set;
    for (const [key, given] of Object.entries(resources)) {
      const binding = /^\d+$/.test(key) ? Number(key) : pipeline.descriptorNamed(key, set).binding;
      this.#resources.set(binding, Array.isArray(given) ? given : [given]);
      pipeline.checkLength(set, binding, Array.isArray(given) ? given.length : 1);
    }
    for (const entry of pipeline.entries) if (entry.isOfSet && entry.source.set === set) this.feed(entry);
  }

  /**
   * What to bind for an entry of a pipeline.
   * @param {Entry} entry
   */
  feed(entry) {
    return cached(this.#fed, entry, () => {
      const elements = this.#resources.get(entry.source.binding) ?? fail(`${entry.where} is not in the set`);
      /** @type {Upkeep[]} */
      const upkeep = [];
      // As on Vulkan, an array may be bound in part. WebGPU wants something for each element.
      const given =
        elements[entry.source.element] ?? elements.find(Boolean) ?? fail(`${entry.where} is empty`);
      return { resource: this.#resourceFor(entry, given, upkeep), upkeep };
    });
  }

  /** @param {Entry} entry @param {any} given @param {Upkeep[]} upkeep @returns {GPUBindingResource} */
  #resourceFor(entry, given, upkeep) {
    const { layout, where } = entry;
    if (layout.sampler) return samplerResource(entry, given.sampler ?? given);
    const part = given instanceof GPUTexture ? { texture: given } : given;
    const takesImage = !layout.buffer || entry.emulates?.kind === "image";
    if (takesImage && part.texture instanceof GPUTexture)
      return imageResource(this.device, entry, part, upkeep);
    return layout.buffer ? bufferResource(entry, given) : fail(`${where} needs a GPUTexture, or { texture }`);
  }
}

/** @param {Entry} entry @param {unknown} given */
function samplerResource(entry, given) {
  if (given instanceof GPUSampler) return given;
  if (!(given instanceof Sampler)) fail(`${entry.where} needs a sampler`);
  given.check(entry);
  return given.plain(entry.layout.sampler?.type ?? "filtering");
}

/** @param {Entry} entry @param {any} given @returns {GPUBufferBinding} */
function bufferResource({ layout, where }, given) {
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
  return { buffer, offset, size: Math.max(size, least) };
}

/** The resources of one group of a pipeline. With --fit-limits, those may come from several sets. */
export class BoundGroup {
  /** @type {Map<Chunk | null, GPUBindGroup>} */
  #byChunk = new Map();

  /** @param {Group} group @param {(DescriptorSet | undefined)[]} sets by their numbers */
  constructor(group, sets) {
    this.group = group;
    this.sets = group.sets.map((set) => sets[set]);
    this.fed = group.entries.map((entry) => {
      const set = sets[entry.source.set];
      return entry.isOfSet
        ? (set ?? fail(`no descriptor set is bound for ${entry.where}`)).feed(entry)
        : null;
    });
    this.upkeep = this.fed.flatMap((each) => each?.upkeep ?? []);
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
