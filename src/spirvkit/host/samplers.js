// Samplers as Vulkan describes them, and the plain ones that stand in for them.

import { cached, fail, levelsOf } from "./basics.js";
import { channelsOf, partOf } from "./images.js";

/** @import { SamplerState, TexturePart } from "./library.js" */
/** @import { Entry } from "./pipelines.js" */
/** @import { Sampling } from "./plan.js" */
/** @import { DescriptorSet } from "./sets.js" */
/** @typedef {Sampling & {where: string, slot: string}} Built with what messages call its sampler */

const AXES = /** @type {const} */ (["addressModeU", "addressModeV", "addressModeW"]);
const ADDRESS_MODES = ["clamp-to-edge", "repeat", "mirror-repeat", "clamp-to-border"];
const ROW = 16; // floats, in the table of dynamic samplers
/** What a shader takes for granted of a sampler that the plan does not mention. */
const PLAIN = /** @type {Sampling} */ (
  /** @type {unknown} */ ({ axes: 3, row: null, border: null, lodBias: 0, borderTexel: [] })
);

/** @param {TexturePart} [part] */
const clampsReference = (part) => part?.texture.format === "depth16unorm";

export class Sampler {
  /** @type {Map<GPUSamplerBindingType, GPUSampler>} */
  #plain = new Map();

  /** @param {GPUDevice} device @param {SamplerState} state */
  constructor(device, state) {
    this.device = device;
    this.state = { ...state };
    this.addressModes = AXES.map((axis) => state[axis] ?? state.addressMode ?? "clamp-to-edge");
    this.filters = [state.magFilter, state.minFilter, state.mipmapFilter].map((each) => each ?? "nearest");
    this.border = /^opaque-(.*)/.exec(state.borderColor ?? "")?.[1] ?? "transparent";
    this.lodBias = Math.fround(state.lodBias ?? 0);
    this.lodClamps = [state.lodMinClamp ?? 0, state.lodMaxClamp ?? 32];
  }

  /**
   * A texture that is both compared and read has a sampler of each type.
   * @param {GPUSamplerBindingType} type
   */
  plain(type) {
    return cached(this.#plain, type, () => {
      const { magFilter, minFilter, mipmapFilter, maxAnisotropy, lodMinClamp, lodMaxClamp, compare } =
        this.state;
      const [addressModeU, addressModeV, addressModeW] = this.addressModes.map((mode) =>
        mode === "clamp-to-border" ? "clamp-to-edge" : mode,
      );
      const wanted = {
        ...{ addressModeU, addressModeV, addressModeW, lodMinClamp, lodMaxClamp },
        ...(type !== "non-filtering" && { magFilter, minFilter, mipmapFilter, maxAnisotropy }),
        ...(type === "comparison" && { compare }),
      };
      return this.device.createSampler(wanted);
    });
  }

  /**
   * Fail if the shader was not built for what this sampler does.
   * @param {Built} built
   * @param {TexturePart} [part] what it reads, if the shader was built for something
   */
  check(built, part) {
    const { where, slot, border, filter, mipmapFilter, lodBias, compares } = built;
    const { compare = "less", maxAnisotropy = 1 } = this.state;
    const [mag, min, mipmap] = this.filters;
    const modes = this.addressModes.slice(0, built.axes);
    const hasBorder = modes.includes("clamp-to-border");
    const isInCode = hasBorder || built.filtersInCode;
    const lastLevel = part ? levelsOf(part) - 1 : 0;
    const [first, last] = this.lodClamps.map((each) => Math.min(each, lastLevel));

    /** @param {unknown} isSo @param {string} what */
    const refuse = (isSo, what) => isSo && fail(`${where} cannot be exact on WebGPU with ${what}`);
    refuse(isInCode && maxAnisotropy > 1, "anisotropy, if it has a border or is filtered in code");
    refuse(isInCode && mipmap === "linear" && (first % 1 || last % 1), "a clamp between two levels");
    refuse(hasBorder && compares && !/^(less|greater)/.test(compare), `a border and ${compare}`);
    refuse(
      built.isFlat && (isInCode || this.lodBias) && (last > 0 || mag !== min),
      "this sampler, unless the texture has one level and the sampler one filter",
    );
    if (built.row !== null) return;

    const texel = this.#borderTexel(part);
    // Clamping makes a reference that lies beyond the border equal to it.
    const beyondDiffers = ["less-equal", "greater"].includes(compare) === (this.border === "white");
    const onlyDynamicServes =
      (hasBorder && (new Set(modes).size > 1 || (compares && clampsReference(part) && beyondDiffers))) ||
      (filter && mag !== min) ||
      ((filter ?? mipmapFilter) && isInCode && (first > 0 || (mipmapFilter && last < lastLevel)));
    const words = () => (onlyDynamicServes ? "dynamic" : this.#words(hasBorder, last > 0));
    /** @param {unknown} isSo @param {string} how */
    const rebuild = (isSo, how, flag = words) =>
      isSo && fail(`${where} was built ${how}; pass --sampler ${slot}=${flag()}`);
    rebuild(
      border !== (hasBorder ? this.border : null),
      border ? `for a ${border} border` : "without a border",
    );
    rebuild(lodBias !== null && Math.fround(lodBias) !== this.lodBias, `for a bias of ${lodBias}`);
    rebuild(filter && (filter !== mag || filter !== min), `for a ${filter} filter`);
    rebuild(mipmapFilter && mipmapFilter !== mipmap && last > 0, `for a ${mipmapFilter} mipmap filter`);
    rebuild(onlyDynamicServes, "for a border on all axes or none, and for no clamps");
    rebuild(
      built.borderTexel.some((each, channel) => each !== null && each !== texel[channel]),
      `for other channels than those of ${part?.texture.format}`,
      () => "dynamic",
    );
  }

  /**
   * What a shader that was built for a dynamic sampler reads, as docs/report.md lays it out.
   * @param {TexturePart} part
   */
  row(part) {
    return [
      ...this.#borderTexel(part),
      ...this.addressModes.map((mode) => ADDRESS_MODES.indexOf(mode)),
      this.lodBias,
      ...this.filters.map((each) => Number(each === "linear")),
      Number(clampsReference(part)),
      ...this.lodClamps,
    ];
  }

  /** Equal for samplers that do the same. */
  toString() {
    const { compare, maxAnisotropy = 1 } = this.state;
    return String([
      this.addressModes,
      this.filters,
      this.border,
      this.lodBias,
      this.lodClamps,
      compare,
      maxAnisotropy,
    ]);
  }

  /**
   * A channel that the format lacks reads as it does inside.
   * @param {TexturePart} [part]
   */
  #borderTexel(part) {
    const channels = part ? channelsOf(part.texture.format) : 4;
    const [grey, alpha] = [this.border === "white", this.border !== "transparent"].map(Number);
    return [grey, grey, grey, alpha].map((each, channel) =>
      channel < channels ? each : Number(channel > 2),
    );
  }

  /** What `--sampler` calls this. @param {boolean} hasBorder @param {boolean} hasLevels */
  #words(hasBorder, hasLevels) {
    const [filter, , mipmap] = this.filters;
    const { lodBias } = this.state;
    const levels = hasLevels && mipmap !== filter && `mipmap-${mipmap}`;
    return [hasBorder && `border-${this.border}`, filter, levels, lodBias && `lod-bias=${lodBias}`]
      .filter(Boolean)
      .join();
  }
}

/**
 * The plain sampler for an entry of a pipeline.
 * @param {Entry} entry
 * @param {any[]} given one sampler, or all that share the entry
 */
export function samplerResource({ layout, where, slot, isBuiltFor }, [first, ...others]) {
  const isPlain = first instanceof GPUSampler;
  if (!isPlain && !(first instanceof Sampler)) fail(`${where} needs a sampler`);
  if (others.some((each) => each !== first && (isPlain || `${each}` !== `${first}`))) {
    fail(
      `${where} was built for one sampler, by --sampler ${slot}=shared or --texture ${slot}=layers, and these differ`,
    );
  }
  if (isPlain) return first;
  const type = layout.sampler?.type ?? "filtering";
  if (type === "comparison" && !first.state.compare) fail(`${where} needs a sampler that compares`);
  if (!isBuiltFor) first.check({ ...PLAIN, where, slot });
  return first.plain(type);
}

/**
 * Hold the samplers and textures that some sets give to what the shaders were built for.
 * @param {Built[]} samplings
 * @param {(DescriptorSet | undefined)[]} sets by their numbers
 * @returns {Float32Array<ArrayBuffer>} the table of those that are dynamic
 */
export function samplerTable(samplings, sets) {
  const table = new Float32Array(ROW * Math.max(0, ...samplings.map(({ row }) => (row ?? -1) + 1)));
  for (const built of samplings) {
    const [sampler, image] = [built.sampler, built.texture].map(([set, binding, element]) =>
      (sets[set] ?? fail(`set ${set} is not bound for ${built.where}`)).element(
        binding,
        element,
        built.where,
      ),
    );
    const [own, part] = [sampler.sampler ?? sampler, partOf(image)];
    if (own instanceof Sampler) {
      own.check(built, part);
      if (built.row !== null) table.set(own.row(part), ROW * built.row);
    } else if (built.row !== null || built.border || built.lodBias || built.filtersInCode) {
      fail(`${built.where} was built with --sampler, so it needs a sampler from program.sampler`);
    }
  }
  return table;
}
