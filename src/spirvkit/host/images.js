// Textures as shaders need them: views, and the copies that stand in for a texture and are kept in step.

import { fail, requireUsage, roundUp } from "./basics.js";

/** @import { TexturePart } from "./library.js" */
/** @import { Entry } from "./pipelines.js" */
/**
 * What must be encoded around the work that uses a resource.
 * @typedef {{before(encoder: GPUCommandEncoder): void, after?(encoder: GPUCommandEncoder): void}} Upkeep
 */

const ROW_STEP = 256; // of the bytes in a row, if a copy has several rows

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

/**
 * One texture with a layer for each element of a list, which is copied there before each pass that reads it.
 * @param {GPUDevice} device
 * @param {Entry} entry
 * @param {(TexturePart | undefined)[]} parts
 * @param {Upkeep[]} upkeep
 * @returns {TexturePart}
 */
export function asLayers(device, { where, slot }, parts, upkeep) {
  const first = /** @type {TexturePart} */ (parts.find(Boolean));
  const shapeOf = (/** @type {TexturePart} */ part) => {
    const [width, height] = regionOf(part).size;
    return `${width}x${height} ${part.format ?? part.texture.format} with ${levelsOf(part)} levels`;
  };
  const built = `${where}, which was built with --texture ${slot}=layers,`;
  const room = device.limits.maxTextureArrayLayers;
  if (parts.length > room) fail(`${built} has ${parts.length} elements; maxTextureArrayLayers is ${room}`);
  for (const [element, part] of parts.entries()) {
    if (!part) continue;
    requireUsage(part.texture, built, "COPY_SRC");
    if (shapeOf(part) !== shapeOf(first)) {
      fail(
        `${built} needs alike textures, but element ${element} is ${shapeOf(part)}, not ${shapeOf(first)}`,
      );
    }
  }
  const format = first.format ?? first.texture.format;
  const size = regionOf(first).size.slice(0, 2);
  const mipLevelCount = levelsOf(first);
  const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
  const texture = device.createTexture({ size: [...size, parts.length], format, mipLevelCount, usage });
  // A copy covers whole blocks of a compressed format.
  const block =
    /(\d+)x(\d+)/.exec(format)?.slice(1).map(Number) ?? Array(2).fill(/^(bc|e)/.test(format) ? 4 : 1);
  upkeep.push({
    before(encoder) {
      for (let level = 0; level < mipLevelCount; level++) {
        const extent = size.map((side, axis) => roundUp(Math.max(side >> level, 1), block[axis]));
        for (const [z, part] of parts.entries()) {
          if (!part) continue;
          const { baseMipLevel = 0, baseArrayLayer = 0 } = part;
          const source = {
            texture: part.texture,
            mipLevel: baseMipLevel + level,
            origin: { z: baseArrayLayer },
          };
          encoder.copyTextureToTexture(source, { texture, mipLevel: level, origin: { z } }, extent);
        }
      }
    },
  });
  return { texture, aspect: first.aspect };
}

/** The name of a format has a letter for each, between its family and its kind of number. @param {string} format */
export function channelsOf(format) {
  if (format.startsWith("astc")) return 4;
  return /^(depth|stencil)/.test(format)
    ? 1
    : format.replace(/^\w+-(?=r)|([us]norm|u?float).*|[^rgba]/g, "").length;
}

/** @param {TexturePart} part */
export const levelsOf = ({ texture, baseMipLevel = 0, mipLevelCount }) =>
  mipLevelCount ?? texture.mipLevelCount - baseMipLevel;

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

/** @param {TexturePart} part */
function regionOf({ texture, baseMipLevel: mipLevel = 0, baseArrayLayer: z = 0, arrayLayerCount }) {
  const shrunk = (/** @type {number} */ side) => Math.max(side >> mipLevel, 1);
  const layers = texture.depthOrArrayLayers;
  const depth = texture.dimension === "3d" ? shrunk(layers) : (arrayLayerCount ?? layers - z);
  return { mipLevel, z, size: [shrunk(texture.width), shrunk(texture.height), depth] };
}

/** @param {GPUDevice} device @param {Entry} entry @param {TexturePart} part @param {Upkeep[]} upkeep */
function asCopy(device, { where }, part, upkeep) {
  const { texture } = part;
  const { mipLevel, z, size } = regionOf(part);
  requireUsage(texture, `${where}, which is read through a copy,`, "COPY_SRC");
  const usage = GPUTextureUsage.STORAGE_BINDING | GPUTextureUsage.COPY_DST;
  const copy = device.createTexture({ size, usage, format: texture.format, dimension: texture.dimension });
  const source = { texture, mipLevel, origin: { z } };
  upkeep.push({ before: (encoder) => encoder.copyTextureToTexture(source, { texture: copy }, size) });
  return copy;
}

/** @param {GPUDevice} device @param {Entry} entry @param {TexturePart} part @param {Upkeep[]} upkeep */
function asBuffer(device, { layout, emulates, where }, part, upkeep) {
  const { texture } = part;
  const { mipLevel, z, size } = regionOf(part);
  const { format, texel_size: texelBytes = 0, header_size: start = 0 } = emulates ?? {};
  if (texture.format !== format) fail(`${where} needs a texture of ${format}; see --storage-format`);
  const isWritten = layout.buffer?.type === "storage";
  requireUsage(texture, `${where}, which lives in a buffer,`, "COPY_SRC", ...(isWritten ? ["COPY_DST"] : []));
  const [width, height, depth] = size;
  const rowBytes = width * texelBytes;
  const buffer = device.createBuffer({
    size: start + Math.ceil((rowBytes * height * depth) / 16) * 16,
    usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
  });
  device.queue.writeBuffer(buffer, 0, new Uint32Array(size));
  const isWhole = rowBytes % ROW_STEP === 0;
  const extent = isWhole ? size : [width, 1, 1];
  const copies = Array.from({ length: isWhole ? 1 : height * depth }, (_, row) => ({
    texels: { texture, mipLevel, origin: { y: row % height, z: z + Math.floor(row / height) } },
    bytes: {
      buffer,
      offset: start + row * rowBytes,
      ...(isWhole && { bytesPerRow: rowBytes, rowsPerImage: height }),
    },
  }));
  upkeep.push({
    before(encoder) {
      for (const { texels, bytes } of copies) encoder.copyTextureToBuffer(texels, bytes, extent);
    },
    after(encoder) {
      for (const { texels, bytes } of isWritten ? copies : [])
        encoder.copyBufferToTexture(bytes, texels, extent);
    },
  });
  return buffer;
}
