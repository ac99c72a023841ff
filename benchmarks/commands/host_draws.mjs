// One frame, written three ways. host_draws.py runs this.

const [WORDS, STEP] = [20, 256]; // of the push constants, and the bytes between dynamic offsets
const targets = [{ format: "rgba8unorm" }];

export async function timeFrames(program, plan, draws, turns) {
  const { device } = program;
  const objects = Array.from({ length: draws }, (_, n) => {
    const words = Float32Array.from({ length: WORDS }, (_, at) => (at % 5 ? 0 : 1 + n) / draws);
    return { words, named: { model: words.subarray(0, 16), tint: words.subarray(16) } };
  });
  const target = device.createTexture({
    size: [4, 4],
    ...targets[0],
    usage: GPUTextureUsage.RENDER_ATTACHMENT,
  });
  const descriptor = { colorAttachments: [{ view: target.createView(), loadOp: "clear", storeOp: "store" }] };
  const pipeline = await program.renderPipeline(plan.name, { targets });
  const withLibrary = (form) => () => {
    const encoder = device.createCommandEncoder();
    const pass = program.beginRenderPass(encoder, descriptor);
    pass.setPipeline(pipeline);
    for (const each of objects) {
      pass.pushConstants(each[form]);
      pass.draw(3);
    }
    pass.end();
    program.submit(encoder);
  };
  const frames = {
    "by hand": byHand(device, plan, objects, descriptor),
    "library, bytes": withLibrary("words"),
    "library, by name": withLibrary("named"),
  };
  const times = Object.fromEntries(Object.keys(frames).map((name) => [name, []]));
  for (let turn = 0; turn < turns; turn++) {
    for (const [name, frame] of Object.entries(frames)) {
      const start = process.threadCpuUsage();
      frame();
      const { user, system } = process.threadCpuUsage(start);
      times[name].push((user + system) / 1000);
      await device.queue.onSubmittedWorkDone();
    }
  }
  return times;
}

function byHand(device, plan, objects, descriptor) {
  const [vertex, fragment] = plan.modules.map(({ code }) => ({
    module: device.createShaderModule({ code }),
  }));
  const [{ binding }] = plan.modules[0].bindings;
  const layout = device.createBindGroupLayout({
    entries: [{ binding, visibility: GPUShaderStage.VERTEX, buffer: { hasDynamicOffset: true } }],
  });
  const pipeline = device.createRenderPipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    vertex,
    fragment: { ...fragment, targets },
  });
  const staged = new Float32Array((objects.length * STEP) / 4);
  const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size: staged.byteLength, usage });
  const group = device.createBindGroup({
    layout,
    entries: [{ binding, resource: { buffer, size: 4 * WORDS } }],
  });
  const offsets = new Uint32Array(1);
  return () => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginRenderPass(descriptor);
    pass.setPipeline(pipeline);
    for (let n = 0; n < objects.length; n++) {
      offsets[0] = n * STEP;
      staged.set(objects[n].words, (n * STEP) / 4);
      pass.setBindGroup(0, group, offsets, 0, 1);
      pass.draw(3);
    }
    pass.end();
    device.queue.writeBuffer(buffer, 0, staged);
    device.queue.submit([encoder.finish()]);
  };
}
