// Runs a script against a module that `--host` wrote, in Dawn, and prints what it returns as JSON.
// Usage: node host_runner.mjs PACKAGE MODULE SCRIPT, where PACKAGE is the index.js of npm's `webgpu`.

const [packagePath, modulePath, scriptPath] = process.argv.slice(2);
const { create, globals } = await import(packagePath);
const gpu = create(["backend=vulkan"]);
Object.assign(globalThis, globals, { keptAlive: gpu }); // Dawn crashes once its instance has been collected

const { createProgram } = await import(modulePath);
const { default: script } = await import(scriptPath);
const printed = [];
const program = await createProgram(await gpu.requestAdapter(), { print: (text) => printed.push(text) });
const { device } = program;
const { COPY_SRC, COPY_DST, TEXTURE_BINDING, RENDER_ATTACHMENT } = GPUTextureUsage;

/** A texture with these bytes in its first level, row by row. */
function texture(size, format, texels, more = {}) {
  const usage = COPY_SRC | COPY_DST | TEXTURE_BINDING | RENDER_ATTACHMENT;
  const made = device.createTexture({ size, format, usage, ...more });
  const [, height = 1, depth = 1] = size;
  const layout = texels && { bytesPerRow: texels.byteLength / height / depth, rowsPerImage: height };
  if (texels) device.queue.writeTexture({ texture: made }, texels, layout, size);
  return made;
}

/** The contents of a buffer or an allocation, or of a level of a texture with `texelBytes` for each texel, as a list. */
async function read(source, Kind = Uint32Array, texelBytes = 4, mipLevel = 0) {
  const [width, rows] = [source.width, source.height].map((side) => Math.max(side >> mipLevel, 1));
  const isTexture = source instanceof GPUTexture;
  const bytesPerRow = Math.ceil((width * texelBytes) / 256) * 256;
  const size = isTexture ? bytesPerRow * rows : source.size;
  const buffer = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  if (isTexture)
    encoder.copyTextureToBuffer({ texture: source, mipLevel }, { buffer, bytesPerRow }, [width, rows]);
  else encoder.copyBufferToBuffer(source.buffer ?? source, source.offset ?? 0, buffer, 0, size);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  const bytes = buffer.getMappedRange();
  if (!isTexture) return [...new Kind(bytes)];
  const length = (width * texelBytes) / Kind.BYTES_PER_ELEMENT;
  return Array.from({ length: rows }, (_, y) => [...new Kind(bytes, y * bytesPerRow, length)]);
}

/** Submit one pass, which `commands` fills. With a target, it is a render pass that clears that. */
function run(commands, target) {
  const encoder = device.createCommandEncoder();
  const colorAttachments = target && [{ view: target.createView(), loadOp: "clear", storeOp: "store" }];
  const pass = target
    ? program.beginRenderPass(encoder, { colorAttachments })
    : program.beginComputePass(encoder);
  commands(pass);
  pass.end();
  return program.submit(encoder);
}

device.pushErrorScope("validation");
let outcome;
try {
  outcome = { result: await script({ program, device, gpu, createProgram, texture, read, run, printed }) };
} catch (error) {
  outcome = { thrown: error.message, stack: error.stack };
}
outcome.invalid = (await device.popErrorScope())?.message;
process.stdout.write(JSON.stringify(outcome), () => process.exit(0));
