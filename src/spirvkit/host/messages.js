// Bringing what shaders have to say to the console.

/** @import { AbortTable } from "./plan.js" */

const HEADER_BYTES = 8; // the number of invocations that aborted, and the site of the first
const SPECIFIER = /%(?:%|([-+ #0]*)(\d*)(?:\.(\d*))?(?:v\d)?l?([diouxXaAeEfFgG]))/g;

/** The buffer in which the shaders of one module record their first abort. */
export class AbortLog {
  /** @param {GPUDevice} device @param {AbortTable} table */
  constructor(device, table) {
    this.device = device;
    this.table = table;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.buffer = device.createBuffer({ size: table.size, usage });
  }

  /**
   * Print what was recorded by the work that is submitted, and start afresh.
   * @param {(message: string, isAbort: boolean) => void} print
   */
  async drain(print) {
    const { device, buffer, table } = this;
    const copy = device.createBuffer({
      size: table.size,
      usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
    });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, table.size);
    encoder.clearBuffer(buffer);
    device.queue.submit([encoder.finish()]);
    await copy.mapAsync(GPUMapMode.READ);
    const view = new DataView(copy.getMappedRange());
    const site = view.getUint32(0, true) && table.sites.find(({ id }) => id === view.getUint32(4, true));
    if (site) print(formatted(site, view, HEADER_BYTES), true);
    copy.destroy();
  }
}

/** @param {AbortTable["sites"][0]} site @param {DataView} view @param {number} at where the values start */
function formatted(site, view, at) {
  let count = 0;
  return site.format.replace(SPECIFIER, (_, flags, width, precision, letter) => {
    if (!letter) return "%";
    const { lanes, bits } = site.arguments[count++];
    const texts = Array.from({ length: lanes }, (_, lane) => {
      const digits = precision === undefined ? 6 : Number(precision);
      const text = spelled(view, at + (lane * bits) / 8, bits, letter.toLowerCase(), digits);
      return padded(letter < "a" ? text.toUpperCase() : text, flags, Number(width));
    });
    at += (lanes * bits) / 8;
    return texts.join(", ");
  });
}

/** @param {DataView} view @param {number} at @param {number} bits @param {string} letter @param {number} digits */
function spelled(view, at, bits, letter, digits) {
  if ("dioux".includes(letter)) {
    const word = bits === 64 ? view.getBigUint64(at, true) : BigInt(view.getUint32(at, true));
    return ("di".includes(letter) ? BigInt.asIntN(bits, word) : word).toString({ o: 8, x: 16 }[letter]);
  }
  const number = bits === 64 ? view.getFloat64(at, true) : view.getFloat32(at, true);
  if (letter === "f") return number.toFixed(digits);
  const text =
    letter === "e" ? number.toExponential(digits) : String(Number(number.toPrecision(digits || 1)));
  return text.replace(/e([-+])(\d)$/, "e$10$2");
}

/** @param {string} text @param {string} flags @param {number} width */
function padded(text, flags, width) {
  const sign = text.startsWith("-") ? "-" : flags.includes("+") ? "+" : "";
  const digits = text.replace(/^-/, "");
  if (flags.includes("-")) return (sign + digits).padEnd(width);
  return flags.includes("0")
    ? sign + digits.padStart(width - sign.length, "0")
    : (sign + digits).padStart(width);
}
