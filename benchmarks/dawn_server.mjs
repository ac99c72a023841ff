// Dawn, the WebGPU of Chromium, answering each line of JSON with one. `Dawn` in webgpu_oracles.py asks.
// Usage: node dawn_server.mjs PACKAGE, where PACKAGE is the index.js of npm's `webgpu`.

import { createInterface } from "node:readline";

const { create, globals } = await import(process.argv[2]);
Object.assign(globalThis, globals);

const instances = new Map(); // Dawn crashes once an instance has been collected
const devices = new Map();

async function deviceFor(backend, features, limits) {
  const key = JSON.stringify([backend, features, limits]);
  if (!devices.has(key)) {
    if (!instances.has(backend)) instances.set(backend, create([`backend=${backend}`]));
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

function vertexBuffers(entry) {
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

function createPipeline(device, module, entry, { constants, layouts, immediateSize }) {
  const stage = { module, entryPoint: entry.name, constants };
  const layout = layouts
    ? device.createPipelineLayout({
        bindGroupLayouts: layouts.map((each) => device.createBindGroupLayout(each)),
        immediateSize,
      })
    : "auto";
  if (entry.stage === "compute") return device.createComputePipeline({ layout, compute: stage });
  const depthStencil = { format: "depth32float", depthWriteEnabled: true, depthCompare: "always" };
  const stages =
    entry.stage === "vertex"
      ? { vertex: { ...stage, buffers: vertexBuffers(entry) } }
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

let latest = {}; // a shader is often run on several inputs, and compiling is most of the time

async function run(device, { code, entry, constants, groups, buffers }) {
  const layouts = [];
  for (const { group, binding, type } of buffers) {
    (layouts[group] ??= { entries: [] }).entries.push({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } });
  }
  const request = { constants, layouts: Array.from(layouts, (each) => each ?? { entries: [] }) };
  const key = JSON.stringify([code, entry, request]);
  if (latest.key !== key || latest.device !== device) {
    const module = device.createShaderModule({ code });
    latest = { key, device, pipeline: createPipeline(device, module, { name: entry, stage: "compute" }, request) };
  }

  const made = buffers.map(({ group, binding, type, data }) => {
    const bytes = Buffer.from(data, "base64");
    const kind = type === "uniform" ? GPUBufferUsage.UNIFORM : GPUBufferUsage.STORAGE;
    const usage = kind | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    const buffer = device.createBuffer({ size: bytes.length, usage });
    device.queue.writeBuffer(buffer, 0, bytes);
    const copy = device.createBuffer({ size: bytes.length, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    return { group, binding, buffer, copy };
  });
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(latest.pipeline);
  for (const group of request.layouts.keys()) {
    const entries = made
      .filter((each) => each.group === group)
      .map(({ binding, buffer }) => ({ binding, resource: { buffer } }));
    pass.setBindGroup(group, device.createBindGroup({ layout: latest.pipeline.getBindGroupLayout(group), entries }));
  }
  pass.dispatchWorkgroups(...groups);
  pass.end();
  for (const { buffer, copy } of made) encoder.copyBufferToBuffer(buffer, copy);
  device.queue.submit([encoder.finish()]);

  const contents = [];
  for (const { buffer, copy } of made) {
    await copy.mapAsync(GPUMapMode.READ);
    contents.push(Buffer.from(copy.getMappedRange()).toString("base64"));
    buffer.destroy();
    copy.destroy();
  }
  return contents;
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const device = await deviceFor(request.backend, request.features, request.limits).catch((error) => error);
  if (device instanceof Error) {
    console.log(JSON.stringify({ error: device.message }));
    continue;
  }
  device.pushErrorScope("internal");
  device.pushErrorScope("validation");
  const result = await { check, run }[request.action](device, request);
  const errors = [await device.popErrorScope(), await device.popErrorScope()];
  const error = errors.find(Boolean)?.message;
  if (error) latest = {};
  console.log(JSON.stringify(error ? { error } : { result }));
}
process.exit();
