// Dawn, the WebGPU of Chromium, answering each line of JSON with one. `Dawn` in dawn.py asks.
// Usage: node dawn_server.mjs PACKAGE [TOGGLE...], where PACKAGE is the index.js of npm's `webgpu`.

import { createInterface } from "node:readline";

const [packagePath, ...toggles] = process.argv.slice(2);
const { create, globals } = await import(packagePath);
Object.assign(globalThis, globals);

const instances = new Map(); // Dawn crashes once an instance has been collected
const devices = new Map();

async function deviceFor(backend, features, limits) {
  const key = JSON.stringify([backend, features, limits]);
  if (!devices.has(key)) {
    if (!instances.has(backend)) instances.set(backend, create([`backend=${backend}`, ...toggles]));
    const adapter = await instances.get(backend).requestAdapter();
    const requiredFeatures = features ?? [...adapter.features];
    devices.set(key, await adapter.requestDevice({ requiredFeatures, requiredLimits: limits }));
  }
  return devices.get(key);
}

// WebGPU has no reflection, and a render pipeline must match its shader, so the text is searched.

const ATTRIBUTES = String.raw`(?:@\w+\s*(?:\((?:[^()]|\([^()]*\))*\))?\s*)`;
const NAME = String.raw`[\p{XID_Start}_]\p{XID_Continue}*`;
const TYPE = String.raw`${NAME}(?:<[^>]*>)?`;

function entryPoints(code) {
  const signature = new RegExp(String.raw`(${ATTRIBUTES}+)fn\s+(${NAME})\s*\(([^{]*)\{`, "gu");
  return [...code.matchAll(signature)].flatMap(([, attributes, name, rest]) => {
    const stage = attributes.match(/@(compute|vertex|fragment)\b/)?.[1];
    if (!stage) return [];
    const [parameters, result] = rest.split("->");
    const outputs = result ? variables(code, result.replace(new RegExp(`${TYPE}\\s*$`, "u"), " result: $&")) : [];
    return [{ name, stage, inputs: variables(code, parameters), outputs }];
  });
}

function variables(code, declarations) {
  const declaration = new RegExp(String.raw`(${ATTRIBUTES}*)${NAME}\s*:\s*(${TYPE})`, "gu");
  return [...declarations.matchAll(declaration)].flatMap(([, attributes, type]) => {
    if (!attributes) return variables(code, code.match(String.raw`struct\s+${type}\s*\{([^}]*)\}`)[1]);
    const location = attributes.match(/@location\s*\(\s*(\d+)/)?.[1];
    const numeric = /u32|vec\du/.test(type) ? "uint" : /i32|vec\di/.test(type) ? "sint" : "float";
    return [{ attributes, type, numeric, location: location && Number(location) }];
  });
}

const located = (variables) => variables.filter((each) => each.location !== undefined);

function vertexBuffersFor(entry) {
  const attributes = located(entry.inputs).map((each) => ({
    shaderLocation: each.location,
    format: `${each.numeric}32x4`,
    offset: 0,
  }));
  return attributes.length ? [{ arrayStride: 16, attributes }] : [];
}

function vertexShaderFor(entry) {
  const members = located(entry.inputs).map((each) => `${each.attributes} v${each.location}: ${each.type},`);
  const halves = members.some((each) => /f16|vec\dh/.test(each)) ? "enable f16;" : "";
  return `${halves} struct Out { @builtin(position) position: vec4f, ${members.join("")} }
    @vertex fn main() -> Out { return Out(); }`;
}

function colorTargets(entry) {
  const targets = [];
  for (const each of located(entry.outputs)) {
    targets[each.location] = { format: each.numeric === "float" ? "r8unorm" : `r8${each.numeric}` };
  }
  return Array.from(targets, (each) => each ?? null);
}

function pipelineLayout(device, layouts, immediateSize) {
  const bindGroupLayouts = layouts.map((each) => device.createBindGroupLayout(each));
  return device.createPipelineLayout({ bindGroupLayouts, immediateSize });
}

function createPipeline(device, module, entry, { constants, layouts, immediateSize }) {
  const stage = { module, entryPoint: entry.name, constants };
  const layout = layouts ? pipelineLayout(device, layouts, immediateSize) : "auto";
  if (entry.stage === "compute") return device.createComputePipeline({ layout, compute: stage });
  const depthStencil = { format: "depth32float", depthWriteEnabled: true, depthCompare: "always" };
  const stages =
    entry.stage === "vertex"
      ? { vertex: { ...stage, buffers: vertexBuffersFor(entry) } }
      : {
          vertex: { module: device.createShaderModule({ code: vertexShaderFor(entry) }) },
          fragment: { ...stage, targets: colorTargets(entry) },
        };
  return device.createRenderPipeline({ layout, depthStencil, ...stages });
}

async function check(device, request) {
  const module = device.createShaderModule({ code: request.code });
  const { messages } = await module.getCompilationInfo();
  if (!messages.some((each) => each.type === "error")) {
    for (const entry of entryPoints(request.code.replace(/\/\/.*/g, ""))) {
      createPipeline(device, module, entry, request);
    }
  }
  return messages.filter((each) => each.type === "warning").map((each) => each.message);
}

function upload(device, data, usage) {
  const bytes = Buffer.from(data, "base64");
  const buffer = device.createBuffer({
    size: bytes.length,
    usage: usage | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
  });
  device.queue.writeBuffer(buffer, 0, bytes);
  return buffer;
}

function layoutsOf(buffers, visibilityOf) {
  const layouts = [];
  for (const { group, binding, type } of buffers) {
    (layouts[group] ??= { entries: [] }).entries.push({ binding, visibility: visibilityOf(type), buffer: { type } });
  }
  return Array.from(layouts, (each) => each ?? { entries: [] });
}

// Sets the pipeline and its buffers, and returns those.
function bind(device, pass, pipeline, buffers) {
  const made = buffers.map(({ type, data }) =>
    upload(device, data, type === "uniform" ? GPUBufferUsage.UNIFORM : GPUBufferUsage.STORAGE),
  );
  pass.setPipeline(pipeline);
  for (let group = 0; buffers.some((each) => each.group >= group); group++) {
    const entries = buffers.flatMap((each, at) =>
      each.group === group ? [{ binding: each.binding, resource: { buffer: made[at] } }] : [],
    );
    pass.setBindGroup(group, device.createBindGroup({ layout: pipeline.getBindGroupLayout(group), entries }));
  }
  return made;
}

async function submitAndRead(device, encoder, buffers) {
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const copies = buffers.map(({ size }) => device.createBuffer({ size, usage }));
  buffers.forEach((buffer, at) => encoder.copyBufferToBuffer(buffer, copies[at]));
  device.queue.submit([encoder.finish()]);

  const contents = [];
  for (const copy of copies) {
    await copy.mapAsync(GPUMapMode.READ);
    contents.push(Buffer.from(copy.getMappedRange()).toString("base64"));
  }
  for (const each of [...buffers, ...copies]) each.destroy();
  return contents;
}

let latest = {}; // a shader is often run on several inputs, and compiling is most of the time

function run(device, { code, entry, constants, groups, buffers }) {
  const request = { constants, layouts: layoutsOf(buffers, () => GPUShaderStage.COMPUTE) };
  const key = JSON.stringify([code, entry, request]);
  if (latest.key !== key || latest.device !== device) {
    const module = device.createShaderModule({ code });
    latest = { key, device, pipeline: createPipeline(device, module, { name: entry, stage: "compute" }, request) };
  }
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  const made = bind(device, pass, latest.pipeline, buffers);
  pass.dispatchWorkgroups(...groups);
  pass.end();
  return submitAndRead(device, encoder, made);
}

// Four words for each sample. A shader reads them, since a multisampled texture cannot be copied.
function samplesOf(device, encoder, texture, scalar) {
  const { width, height, sampleCount } = texture;
  const code = `
    @group(0) @binding(0) var picture: texture${sampleCount > 1 ? "_multisampled" : ""}_2d<${scalar}>;
    @group(0) @binding(1) var<storage, read_write> samples: array<vec4<${scalar}>>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) at: vec3u) {
      samples[(at.y * ${width} + at.x) * ${sampleCount} + at.z] = textureLoad(picture, at.xy, at.z);
    }`;
  const pipeline = device.createComputePipeline({
    layout: "auto",
    compute: { module: device.createShaderModule({ code }) },
  });
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC;
  const buffer = device.createBuffer({ size: 16 * width * height * sampleCount, usage });
  const entries = [texture.createView(), { buffer }].map((resource, binding) => ({ binding, resource }));
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(width, height, sampleCount);
  pass.end();
  return buffer;
}

// Returns the samples of the target, and then the buffers.
function draw(device, { vertex, fragment, buffers, vertexBuffers, topology, target, clear, counts }) {
  const { size, format, sampleCount, scalar } = target;
  const { VERTEX, FRAGMENT } = GPUShaderStage;
  const layouts = layoutsOf(buffers, (type) => (type === "storage" ? FRAGMENT : VERTEX | FRAGMENT));
  const stage = ({ code, ...rest }) => ({ module: device.createShaderModule({ code }), ...rest });
  const pipeline = device.createRenderPipeline({
    layout: pipelineLayout(device, layouts),
    vertex: { ...stage(vertex), buffers: vertexBuffers.map((each) => each.layout) },
    fragment: { ...stage(fragment), targets: [{ format }] },
    primitive: { topology },
    multisample: { count: sampleCount },
  });
  const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
  const texture = device.createTexture({ size, format, sampleCount, usage });
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginRenderPass({
    colorAttachments: [{ view: texture.createView(), loadOp: "clear", storeOp: "store", clearValue: clear }],
  });
  const made = bind(device, pass, pipeline, buffers);
  vertexBuffers.forEach(({ data }, slot) => pass.setVertexBuffer(slot, upload(device, data, GPUBufferUsage.VERTEX)));
  pass.draw(...counts);
  pass.end();
  return submitAndRead(device, encoder, [samplesOf(device, encoder, texture, scalar), ...made]);
}

async function answer(request) {
  const device = await deviceFor(request.backend, request.features, request.limits);
  device.pushErrorScope("internal");
  device.pushErrorScope("validation");
  const action = async () => ({ result: await { check, run, draw }[request.action](device, request) });
  const reply = await action().catch(failure);
  const error = [await device.popErrorScope(), await device.popErrorScope()].find(Boolean);
  return error ? failure(error) : reply;
}

function failure(error) {
  latest = {};
  return { error: error.message };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line)).catch(failure)));
}
process.exit();
