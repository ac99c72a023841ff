// Samplers as Vulkan describes them, and the plain ones that stand in for them.

import { cached, fail } from "./basics.js";

/** @import { SamplerState } from "./library.js" */

const AXES = /** @type {const} */ (["addressModeU", "addressModeV", "addressModeW"]);

export class Sampler {
  /** @type {Map<GPUSamplerBindingType, GPUSampler>} */
  #plain = new Map();

  /** @param {GPUDevice} device @param {SamplerState} state */
  constructor(device, state) {
    this.device = device;
    this.state = { ...state };
    this.addressModes = AXES.map((axis) => state[axis] ?? state.addressMode ?? "clamp-to-edge");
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
   * @param {import("./pipelines.js").Entry} entry
   */
  check({ layout, where, slot }) {
    const { borderColor = "transparent-black", lodBias, compare } = this.state;
    if (layout.sampler?.type === "comparison" && !compare) fail(`${where} needs a sampler that compares`);
    if (this.addressModes.includes("clamp-to-border")) {
      const word = borderColor === "transparent-black" ? "transparent" : borderColor.slice("opaque-".length);
      fail(`${where} was built without a border; pass --sampler ${slot}=border-${word}`);
    }
    if (lodBias) fail(`${where} was built without a bias; pass --sampler ${slot}=lod-bias=${lodBias}`);
  }
}
