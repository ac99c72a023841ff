// Samplers as Vulkan describes them, and the plain ones that stand in for them.

import { cached, fail } from "./basics.js";
import { levelsOf, partOf } from "./images.js";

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

export class Sampler {
  /** @type {Map<GPUSamplerBindingType, GPUSampler>} */
  #plain = new Map();

  /** @param {GPUDevice} device @param {SamplerState} state */
  constructor(device, state) {
    this.device = device;
    this.state = { ...state };
    this.addressModes = AXES.map((axis) => state[axis] ?? state.addressMode ?? "clamp-to-edge");
    this.filters = [state.magFilter, state.minFilter, state.mipmapFilter].map((each) => each ?? "nearest");
    this.border = state.borderColor?.replace(/opaque-|(?<=t)-black/, "") ?? "transparent";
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
    const { where, slot, axes, row, border, filter, mipmapFilter, lodBias, compares } = built;
    const { state } = this;
    const modes = this.addressModes.slice(0, axes);
    const hasBorder = modes.includes("clamp-to-border");
    const isUnorm = part?.texture.format === "depth16unorm";
    const last = part ? levelsOf(part) - 1 : 0;
    const clamps = [state.lodMinClamp ?? 0, state.lodMaxClamp ?? 32].map((each) => Math.min(each, last));
    const weighs = hasBorder || built.filtersInCode;
    const [mag, min, mipmap] = this.filters;
    /** @param {unknown} isWrong @param {string} what */
    const cannot = (isWrong, what) => isWrong && fail(`${where} cannot be exact with ${what}`);
    cannot(weighs && (state.maxAnisotropy ?? 1) > 1, "anisotropy, which code does not follow");
    cannot(compares && hasBorder && !/^[lg]/.test(state.compare ?? "less"), `a border and ${state.compare}`);
    cannot(
      built.isFlat && (hasBorder || state.lodBias) && (clamps[1] > 0 || mag !== min),
      "a border or a bias, unless it has one level and one filter",
    );
    cannot(weighs && mipmap === "linear" && clamps.some((each) => each % 1), "a clamp between two levels");

    const texel = this.#borderTexel(part);
    // A reference is clamped for such a texture, and can then equal the border.
    const feelsClamp = compares && isUnorm && /^less$|r-/.test(state.compare ?? "") === !texel[0];
    const varies =
      (hasBorder && (new Set(modes).size > 1 || feelsClamp)) ||
      (filter && mag !== min) ||
      (mipmapFilter ? clamps[0] > 0 || clamps[1] < last : weighs && filter && clamps[0] > 0);
    /** @param {unknown} isWrong @param {string} what */
    const rebuild = (isWrong, what, words = varies ? "dynamic" : this.#words(hasBorder, last > 0)) =>
      isWrong && fail(`${where} was built ${what}; pass --sampler ${slot}=${words}`);
    if (row !== null) return;
    rebuild(
      border !== (hasBorder ? this.border : null),
      border ? `for a ${border} border` : "without a border",
    );
    rebuild(
      lodBias !== null && Math.fround(lodBias) !== Math.fround(state.lodBias ?? 0),
      `for a bias of ${lodBias}`,
    );
    rebuild(filter && (filter !== mag || filter !== min), `for a ${filter} filter`);
    rebuild(mipmapFilter && mipmapFilter !== mipmap && clamps[1] > 0, `for a ${mipmapFilter} mipmap filter`);
    rebuild(weighs && varies, "for a border on all axes or none, and for no clamps");
    rebuild(
      built.borderTexel.some((each, channel) => each !== null && each !== texel[channel]),
      `for other channels than those of ${part?.texture.format}`,
      "dynamic",
    );
  }

  /**
   * What a shader that was built for a dynamic sampler reads, as docs/report.md lays it out.
   * @param {TexturePart} part
   */
  row(part) {
    const { lodBias = 0, lodMinClamp = 0, lodMaxClamp = 32 } = this.state;
    return [
      ...this.#borderTexel(part),
      ...this.addressModes.map((mode) => ADDRESS_MODES.indexOf(mode)),
      lodBias,
      ...this.filters.map((each) => Number(each === "linear")),
      Number(part.texture.format === "depth16unorm"),
      lodMinClamp,
      lodMaxClamp,
    ];
  }

  /** @param {Sampler} other */
  isLike(other) {
    const spelled = (/** @type {Sampler} */ { state }) => String(Object.entries(state).sort());
    return other === this || (other instanceof Sampler && spelled(other) === spelled(this));
  }

  /**
   * A channel that the format lacks reads as it does inside.
   * @param {TexturePart} [part]
   */
  #borderTexel(part) {
    const format = part?.texture.format ?? "rgba";
    const channels = /^(d|s|r\d)|-r(?!g)/.test(format)
      ? 1
      : /rg(?!b|11b)/.test(format)
        ? 2
        : /float|rgb8u/.test(format) && !/rgba/.test(format)
          ? 3
          : 4;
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
  if (others.some((each) => (isPlain ? each !== first : !first.isLike(each)))) {
    fail(`${where} was built for one sampler, and these differ; see --sampler ${slot}=shared and --texture`);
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
