// The one buffer that addresses point into, and the parts of it that are given out.

import { bytesOf, fail, roundUp } from "./basics.js";

/** @import { Allocation, Bytes } from "./library.js" */
/** @import { Tenant } from "./pipelines.js" */
/** @import { DescriptorSet } from "./sets.js" */

const HEAP_ALIGNMENT = 16; // of each buffer that a shader finds by the table

export class Heap {
  /** @type {GPUBuffer | undefined} */
  #buffer;
  /** @type {{offset: number, size: number}[]} in order, and never adjacent */
  #gaps;
  /** @type {WeakSet<Allocation>} */
  #live = new WeakSet();

  /** @param {GPUDevice} device @param {number} size @param {number} step at which any binding may start */
  constructor(device, size, step) {
    this.device = device;
    this.step = step;
    this.size = Math.max(roundUp(size, step), step);
    this.#gaps = [{ offset: step, size: this.size - step }]; // nothing lies at 0, which is null
  }

  /** It is made when first needed. */
  get buffer() {
    if (this.#buffer) return this.#buffer;
    const { device, size } = this;
    const { maxStorageBufferBindingSize, maxBufferSize } = device.limits;
    const most = Math.min(maxStorageBufferBindingSize, maxBufferSize, 2 ** 32);
    if (!(size <= most)) fail(`heapBytes is ${size}, and the device binds at most ${most} bytes`);
    const { STORAGE, UNIFORM, VERTEX, INDEX, INDIRECT, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const usage = STORAGE | UNIFORM | VERTEX | INDEX | INDIRECT | COPY_SRC | COPY_DST;
    return (this.#buffer = device.createBuffer({ label: "heap", size, usage }));
  }

  /** @param {unknown} buffer */
  is(buffer) {
    return buffer !== undefined && buffer === this.#buffer;
  }

  /** @param {number | Bytes} contents or their size @returns {Allocation} */
  allocate(contents) {
    const size = typeof contents === "number" ? contents : contents?.byteLength;
    if (!(Number.isInteger(size) && size > 0)) fail("allocate takes some bytes, or a positive size");
    const room = roundUp(size, this.step);
    const index = this.#gaps.findIndex((each) => each.size >= room);
    if (index < 0) {
      const largest = this.#gaps.reduce((most, each) => Math.max(most, each.size), 0);
      const advice = "free some, or give createProgram more heapBytes";
      fail(`the heap is full: ${size} bytes are wanted, and its largest gap has ${largest}; ${advice}`);
    }
    const { offset, size: had } = this.#gaps[index];
    this.#gaps.splice(index, 1, ...(had > room ? [{ offset: offset + room, size: had - room }] : []));
    if (typeof contents !== "number") this.#fill(offset, bytesOf(contents));
    const allocation = Object.freeze({ buffer: this.buffer, offset, size, address: offset });
    this.#live.add(allocation);
    return allocation;
  }

  /** @param {Allocation} allocation */
  free(allocation) {
    if (!this.#live.delete(allocation)) fail("free takes what allocate gave, and only once");
    const gaps = this.#gaps;
    let [start, end] = [allocation.offset, allocation.offset + roundUp(allocation.size, this.step)];
    let first = gaps.findLastIndex((each) => each.offset < start) + 1;
    let last = first;
    if (gaps[last]?.offset === end) end += gaps[last++].size;
    if (first > 0 && gaps[first - 1].offset + gaps[first - 1].size === start) start = gaps[--first].offset;
    gaps.splice(first, last - first, { offset: start, size: end - start });
  }

  /**
   * Write where a buffer lies into its row of a pipeline's table, and say if that has changed.
   * @param {Uint32Array} table @param {Tenant} tenant @param {DescriptorSet} set @param {number} dynamicOffset
   */
  enter(table, tenant, set, dynamicOffset) {
    const { offset, size } = this.rangeOf(tenant, set, dynamicOffset);
    const at = tenant.source.offset >> 2;
    const hasChanged = table[at] !== offset + dynamicOffset || table[at + 1] !== size;
    table[at] = offset + dynamicOffset;
    table[at + 1] = size;
    return hasChanged;
  }

  /** @param {Tenant} tenant @param {DescriptorSet} set @returns {Allocation} */
  rangeOf({ source, where }, set, dynamicOffset = 0) {
    const range = set.element(source.binding, source.element, where);
    if (!this.is(range.buffer)) fail(`${where} lives in the heap, so it needs what program.allocate gives`);
    const start = range.offset + dynamicOffset;
    if (start % HEAP_ALIGNMENT !== 0)
      fail(`${where} needs an offset that is a multiple of ${HEAP_ALIGNMENT}`);
    if (!(start > 0 && range.size >= 0 && start + range.size <= this.size))
      fail(`${where} needs a size within the heap`);
    return range;
  }

  /** WebGPU writes whole words. @param {number} offset @param {Uint8Array} bytes */
  #fill(offset, bytes) {
    const whole = bytes.length - (bytes.length % 4);
    const last = new Uint8Array(whole < bytes.length ? 4 : 0);
    last.set(bytes.subarray(whole));
    this.device.queue.writeBuffer(this.buffer, offset, bytes.buffer, bytes.byteOffset, whole);
    if (last.length) this.device.queue.writeBuffer(this.buffer, offset + whole, last);
  }
}
