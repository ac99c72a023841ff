// Bringing what shaders have to say to the console.

import { formatted } from "./formatting.js";

/** @import { Site } from "./plan.js" */

/** @typedef {(message: string, isAbort: boolean) => void} Print */
/** @typedef {(sites: Site[], view: DataView, print: Print) => void} Reader */

export const HEADER_BYTES = 8; // two words, in either kind of buffer

/** A buffer in which the shaders of one module record their messages. */
export class Log {
  /** @param {GPUDevice} device @param {number} size @param {Site[]} sites @param {Reader} read */
  constructor(device, size, sites, read) {
    this.device = device;
    this.sites = sites;
    this.read = read;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.buffer = device.createBuffer({ size, usage });
  }

  /**
   * Print what was recorded by the work that is submitted, and start afresh.
   * @param {Print} [print]
   */
  async drain(print = printToConsole) {
    const { device, buffer } = this;
    const { size } = buffer;
    const copy = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, size);
    encoder.clearBuffer(buffer);
    device.queue.submit([encoder.finish()]);
    await copy.mapAsync(GPUMapMode.READ);
    this.read(this.sites, new DataView(copy.getMappedRange()), print);
    copy.destroy();
  }
}

/** @type {Reader} The header has the number of invocations that aborted, and the site of the first. */
export function readAbort(sites, view, print) {
  const site = view.getUint32(0, true) && sites.find(({ id }) => id === view.getUint32(4, true));
  if (site) print(formatted(site, view, HEADER_BYTES), true);
}

/** @type {Reader} The second word of the header counts the records that found no room. */
export function readPrintfs(sites, view, print) {
  for (let at = HEADER_BYTES; at < view.byteLength;) {
    const site = sites[view.getUint32(at, true) - 1];
    if (!site) break;
    print(formatted(site, view, (at += 4)), false);
    for (const { lanes, bits } of site.arguments) at += (lanes * bits) / 8;
  }
  const lost = view.getUint32(4, true);
  if (lost)
    print(`spirvkit: printf's buffer overflowed, and ${lost} messages are lost; raise printfBytes`, false);
}

/** @type {Print} A shader's text is no format for the console, and no command for a terminal. */
function printToConsole(message, isAbort) {
  const plain = message.replace(
    /(?![\n\t])\p{Cc}/gu,
    (each) => `\\x${each.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
  console[isAbort ? "error" : "log"]("%s", plain);
}
