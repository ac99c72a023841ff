// What all parts of the library use.

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  throw new Error(`spirvkit: ${message}`);
}

/**
 * What a map has for a key, which is made the first time.
 * @template K, V
 * @param {{get(key: K): V | undefined, set(key: K, value: V): unknown}} map
 * @param {K} key
 * @param {() => V} make
 */
export function cached(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/** @param {number} size @param {number} step */
export const roundUp = (size, step) => Math.ceil(size / step) * step;

/** @param {unknown} value @returns {value is import("./library.js").Bytes} */
export const isBytes = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value);

/** @param {import("./library.js").Bytes} data */
export function bytesOf(data) {
  if (data instanceof Uint8Array) return data;
  return ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
}

/**
 * @param {GPUBuffer | GPUTexture} resource
 * @param {string} what how messages call it
 * @param {string[]} flags
 */
export function requireUsage(resource, what, ...flags) {
  const known = /** @type {any} */ ("format" in resource ? GPUTextureUsage : GPUBufferUsage);
  const missing = flags.filter((flag) => !(resource.usage & known[flag]));
  if (missing.length) fail(`${what} needs the usage ${missing.join(" and ")}`);
}

/** @param {import("./library.js").TexturePart} part */
export const levelsOf = ({ texture, baseMipLevel = 0, mipLevelCount }) =>
  mipLevelCount ?? texture.mipLevelCount - baseMipLevel;

/** @type {WeakMap<GPUDevice, Map<string, GPUComputePipeline>>} */
const kernelsByDevice = new WeakMap();

/**
 * Run one of the library's own kernels. Its resources are the bindings of group 0, in order.
 * @param {GPUDevice} device
 * @param {GPUCommandEncoder} encoder
 * @param {string} code
 * @param {GPUBindingResource[]} resources
 * @param {number} workgroups
 */
export function runKernel(device, encoder, code, resources, workgroups) {
  const kernel = cached(
    cached(kernelsByDevice, device, () => new Map()),
    code,
    () =>
      device.createComputePipeline({
        layout: "auto",
        compute: { module: device.createShaderModule({ code }) },
      }),
  );
  const entries = resources.map((resource, binding) => ({ binding, resource }));
  const pass = encoder.beginComputePass();
  pass.setPipeline(kernel);
  pass.setBindGroup(0, device.createBindGroup({ layout: kernel.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(workgroups);
  pass.end();
}
