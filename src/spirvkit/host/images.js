// Textures as shaders need them: as views, or as what stands in for them.

import { fail, requireUsage } from "./basics.js";
import { asBuffer, asCopy } from "./copies.js";

/** @import { TexturePart } from "./library.js" */
/** @import { Entry } from "./pipelines.js" */
/**
 * What must be encoded around the work that uses a resource.
 * @typedef {{before(encoder: GPUCommandEncoder): void, after?(encoder: GPUCommandEncoder): void}} Upkeep
 */

/**
 * @param {GPUDevice} device
 * @param {Entry} entry
 * @param {TexturePart} part
 * @param {Upkeep[]} upkeep gets what the result needs
 * @returns {GPUBindingResource}
 */
export function imageResource(device, entry, part, upkeep) {
  const { layout, emulates, where } = entry;
  const { texture, format, baseMipLevel, baseArrayLayer, arrayLayerCount } = part;
  if (layout.buffer) return { buffer: asBuffer(device, entry, part, upkeep) };
  const dimension = (layout.texture ?? layout.storageTexture)?.viewDimension ?? "2d";
  const shape = dimension.startsWith("cube") ? "2d" : dimension.slice(0, 2);
  if (texture.dimension !== shape) fail(`${where} needs a ${shape} texture, not a ${texture.dimension} one`);
  const layers = { "2d": 1, cube: 6 }[/** @type {string} */ (dimension)];
  const view = {
    format,
    dimension,
    baseMipLevel,
    baseArrayLayer,
    arrayLayerCount: arrayLayerCount ?? layers,
  };
  if (layout.texture) {
    requireUsage(texture, where, "TEXTURE_BINDING");
    checkSampleType(device, entry, texture);
    const aspect = part.aspect ?? (layout.texture.sampleType === "uint" ? "stencil-only" : "depth-only");
    const ofTwoAspects = /^depth.*stencil/.test(texture.format) && { aspect };
    return texture.createView({ ...view, mipLevelCount: part.mipLevelCount, ...ofTwoAspects });
  }
  const wanted = layout.storageTexture?.format;
  if ((format ?? texture.format) !== wanted) {
    fail(`${where} needs a texture of ${wanted}, not ${texture.format}; see --storage-format and formatOf`);
  }
  requireUsage(texture, where, "STORAGE_BINDING");
  if (emulates?.kind !== "read-copy") return texture.createView({ ...view, mipLevelCount: 1 });
  return asCopy(device, entry, part, upkeep).createView({ dimension });
}

/** @param {any} image a texture, or a part of one @returns {TexturePart} */
export const partOf = (image) => (image instanceof GPUTexture ? { texture: image } : image);

/** The name of a format has a letter for each, between its family and its kind of number. @param {string} format */
export function channelsOf(format) {
  if (format.startsWith("astc")) return 4;
  return /^(depth|stencil)/.test(format)
    ? 1
    : format.replace(/^\w+-(?=r)|([us]norm|u?float).*|[^rgba]/g, "").length;
}

/** @param {GPUDevice} device @param {Entry} entry @param {GPUTexture} texture */
function checkSampleType(device, { layout, where, slot }, { format }) {
  const wanted = layout.texture?.sampleType;
  const isDepth = format.startsWith("depth");
  if (wanted === "depth" && !isDepth) fail(`${where} needs a depth texture, not one of ${format}`);
  if (wanted !== "float") return;
  if (isDepth) fail(`${where} was built for colours, and this holds depth; pass --texture ${slot}=depth`);
  if (format.endsWith("32float") && !device.features.has("float32-filterable")) {
    fail(`${where}: this device cannot filter ${format}; pass --texture ${slot}=unfilterable`);
  }
}
