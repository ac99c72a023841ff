// The copies that stand in for textures, and are kept in step with them.

import { fail, levelsOf, requireUsage, roundUp } from "./basics.js";

/** @import { Upkeep } from "./images.js" */
/** @import { TexturePart } from "./library.js" */
/** @import { Entry } from "./pipelines.js" */

const ROW_STEP = 256; // of the bytes in a row, if a copy has several rows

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

/** @param {GPUDevice} device @param {Entry} entry @param {TexturePart} part @param {Upkeep[]} upkeep */
export function asCopy(device, { where }, part, upkeep) {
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
export function asBuffer(device, { layout, emulates, where }, part, upkeep) {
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

/** @param {TexturePart} part */
function regionOf({ texture, baseMipLevel: mipLevel = 0, baseArrayLayer: z = 0, arrayLayerCount }) {
  const shrunk = (/** @type {number} */ side) => Math.max(side >> mipLevel, 1);
  const layers = texture.depthOrArrayLayers;
  const depth = texture.dimension === "3d" ? shrunk(layers) : (arrayLayerCount ?? layers - z);
  return { mipLevel, z, size: [shrunk(texture.width), shrunk(texture.height), depth] };
}
