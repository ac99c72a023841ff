// Each level of a texture from the one before it, as a linear vkCmdBlitImage makes it.

import { cached, fail, requireUsage } from "./basics.js";

const HALVE = `
@group(0) @binding(0) var larger: texture_2d<f32>;
@vertex fn corner(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(f32(n & 1), f32(n >> 1)) * 4 - 1, 0, 1);
}
fn texel(at: vec2f) -> vec4f {
  return textureLoad(larger, clamp(vec2i(at), vec2i(0), vec2i(textureDimensions(larger)) - 1), 0);
}
@fragment fn halve(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let size = textureDimensions(larger);
  let at = pixel.xy * vec2f(size) / vec2f(max(size / 2, vec2u(1))) - 0.5;
  let low = floor(at);
  let share = at - low;
  let upper = mix(texel(low), texel(low + vec2f(1, 0)), share.x);
  return mix(upper, mix(texel(low + vec2f(0, 1)), texel(low + 1), share.x), share.y);
}`;

/** It mixes in code, so that formats which the device cannot filter work too. */
export class Mipmapper {
  /** @type {Map<GPUTextureFormat, GPURenderPipeline>} */
  #pipelines = new Map();

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    this.module = device.createShaderModule({ code: HALVE });
    this.layout = device.createBindGroupLayout({
      entries: [
        { binding: 0, visibility: GPUShaderStage.FRAGMENT, texture: { sampleType: "unfilterable-float" } },
      ],
    });
  }

  /** @param {GPUCommandEncoder} encoder @param {GPUTexture} texture */
  fill(encoder, texture) {
    const { device, module, layout } = this;
    const { format } = texture;
    if (texture.dimension !== "2d" || /int$|^depth/.test(format))
      fail("mipmaps are made of 2D colour textures");
    requireUsage(texture, "a texture that gets mipmaps", "TEXTURE_BINDING", "RENDER_ATTACHMENT");
    const pipeline = cached(this.#pipelines, format, () =>
      device.createRenderPipeline({
        layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        vertex: { module },
        fragment: { module, targets: [{ format }] },
      }),
    );
    for (let baseArrayLayer = 0; baseArrayLayer < texture.depthOrArrayLayers; baseArrayLayer++) {
      const level = (/** @type {number} */ baseMipLevel) =>
        texture.createView({
          dimension: "2d",
          baseMipLevel,
          mipLevelCount: 1,
          baseArrayLayer,
          arrayLayerCount: 1,
        });
      for (let number = 1; number < texture.mipLevelCount; number++) {
        const pass = encoder.beginRenderPass({
          colorAttachments: [{ view: level(number), loadOp: "clear", storeOp: "store" }],
        });
        pass.setPipeline(pipeline);
        pass.setBindGroup(
          0,
          device.createBindGroup({ layout, entries: [{ binding: 0, resource: level(number - 1) }] }),
        );
        pass.draw(3);
        pass.end();
      }
    }
  }
}
