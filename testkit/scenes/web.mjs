// Draws a scene with nothing but the host library's public API. description.py says what the fields mean.

const OVER = { srcFactor: "one", dstFactor: "one-minus-src-alpha" };

/** The pixels of the scene's picture. Each of `things` refers only to those before it. */
export async function draw(program, things) {
  const made = [];
  const revive = (value) => {
    if (Array.isArray(value)) return value.map(revive);
    if (value?.bytes) return Uint8Array.from(atob(value.bytes), (letter) => letter.charCodeAt(0));
    return value?.thing === undefined ? value : made[value.thing];
  };
  for (const { kind, ...fields } of things) {
    const thing = Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, revive(value)]));
    made.push(RESOURCES[kind]?.(program, thing) ?? { kind, ...thing });
  }
  const { steps } = made.at(-1);
  const encoder = program.device.createCommandEncoder();
  for (const step of steps) await STEPS[step.kind](program, encoder, step);
  return pixelsOf(program, encoder, steps.at(-1).color ?? steps.at(-1).depth);
}

const RESOURCES = {
  Buffer(program, { data, is_uniform }) {
    const { UNIFORM, STORAGE, VERTEX, INDEX, INDIRECT } = GPUBufferUsage;
    return program.buffer(data, is_uniform ? UNIFORM : STORAGE | VERTEX | INDEX | INDIRECT);
  },

  Image({ device }, { size: [width, height], format, texels, levels, is_storage, layers = 1 }) {
    const size = [width, height, layers];
    const { COPY_SRC, COPY_DST, TEXTURE_BINDING, STORAGE_BINDING, RENDER_ATTACHMENT } = GPUTextureUsage;
    const usage = COPY_SRC | COPY_DST | TEXTURE_BINDING | (is_storage ? STORAGE_BINDING : RENDER_ATTACHMENT);
    const texture = device.createTexture({ size, format, usage, mipLevelCount: levels });
    if (texels)
      device.queue.writeTexture(
        { texture },
        texels,
        { bytesPerRow: texels.length / height / layers, rowsPerImage: height },
        size,
      );
    return texture;
  },

  Sampler(program, { filter, address, border, compare, bias }) {
    return program.sampler({
      ...{ magFilter: filter, minFilter: filter, mipmapFilter: filter },
      ...{ addressMode: border ? "clamp-to-border" : address, borderColor: border, compare, lodBias: bias },
    });
  },

  Sampled: (_, { image, sampler }) => ({ texture: image, sampler }),
};

const STEPS = {
  Mipmaps: (program, encoder, { image }) => program.generateMipmaps(encoder, image),

  Compute: (program, encoder, { calls }) =>
    record(program.beginComputePass(encoder), calls, ({ name }) => program.computePipeline(name)),

  async Render(program, encoder, { calls, color, depth }) {
    for (let layer = 0; layer < (color ?? depth).depthOrArrayLayers; layer++) {
      const view = (texture) =>
        texture.createView({ dimension: "2d", mipLevelCount: 1, baseArrayLayer: layer, arrayLayerCount: 1 });
      const pass = program.beginRenderPass(encoder, {
        colorAttachments: color
          ? [{ view: view(color), loadOp: "clear", clearValue: [0, 0, 0, 1], storeOp: "store" }]
          : [],
        depthStencilAttachment: depth && {
          view: view(depth),
          ...{ depthLoadOp: "clear", depthClearValue: 1, depthStoreOp: "store" },
        },
      });
      pass.setLayer(layer);
      const make = (pipeline) => renderPipeline(program, pipeline, color, depth);
      await record(pass, calls, make, color ?? depth);
    }
  },
};

function renderPipeline(program, { name, attributes, topology, cull, blends, patch_size }, color, depth) {
  return program.renderPipeline(name, {
    buffers: attributes.length ? [vertexLayout(attributes)] : [],
    targets: color ? [{ format: color.format, ...(blends && { blend: { color: OVER, alpha: OVER } }) }] : [],
    primitive: { topology, cullMode: cull },
    patchControlPoints: patch_size,
    depthStencil: depth && { format: depth.format, depthWriteEnabled: true, depthCompare: "less" },
  });
}

function setViewports(pass, count, { width, height }) {
  const scissor = { x: 0, y: 0, width, height };
  const viewport = (_, n) => ({ x: (n * width) / count, y: 0, width: width / count, height, scissor });
  if (count > 1) pass.setViewports(Array.from({ length: count }, viewport));
  else pass.setViewport(0, 0, width, height);
}

/** A set is made by the first pipeline that uses it, and then serves the others too. */
async function record(pass, calls, makePipeline, target) {
  for (const call of calls) {
    const pipeline = (call.pipeline.made ??= await makePipeline(call.pipeline));
    pass.setPipeline(pipeline);
    if (target) setViewports(pass, call.pipeline.viewports, target);
    for (const [number, set] of call.sets.entries()) {
      const resources = Object.fromEntries(Object.entries(set.bindings).filter(([, each]) => each));
      pass.setDescriptorSet(number, (set.made ??= pipeline.descriptorSet(number, resources)));
    }
    if (call.push) pass.pushConstants(call.push);
    if (call.vertices) pass.setVertexBuffer(0, call.vertices);
    if (call.indices) pass.setIndexBuffer(call.indices, "uint32");
    pass[call.command](...call.arguments);
  }
  pass.end();
}

function vertexLayout(floatCounts) {
  let arrayStride = 0;
  const attributes = floatCounts.map((floats, shaderLocation) => {
    const offset = arrayStride;
    arrayStride += 4 * floats;
    return { shaderLocation, offset, format: floats > 1 ? `float32x${floats}` : "float32" };
  });
  return { arrayStride, attributes };
}

/** WebGPU copies rows of 256 bytes, so a picture's width is a multiple of 64. */
async function pixelsOf(program, encoder, texture) {
  const { width, height, depthOrArrayLayers: layers } = texture;
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const buffer = program.device.createBuffer({ size: 4 * width * height * layers, usage });
  encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * width, rowsPerImage: height }, [
    width,
    height,
    layers,
  ]);
  await program.submit(encoder);
  await buffer.mapAsync(GPUMapMode.READ);
  return new Uint8Array(buffer.getMappedRange());
}
