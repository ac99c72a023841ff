// Formats as C's printf reads them, with Vulkan's vectors: %u, %08x, %1.2v4f, %lu.

/** @import { Site } from "./plan.js" */

const SPECIFIER = /%(?:%|([-+ #0]*)(\d{0,3})(?:\.(\d{0,3}))?(?:v\d)?l?([diouxXaAeEfFgG]))/g;

/** @param {Site} site @param {DataView} view @param {number} at where the values start */
export function formatted(site, view, at) {
  let count = 0;
  return site.format.replace(SPECIFIER, (specifier, flags, width, precision, letter) => {
    if (!letter) return "%";
    if (count === site.arguments.length) return specifier;
    const { lanes, bits } = site.arguments[count++];
    const [kind, digits] = [letter.toLowerCase(), precision === undefined ? undefined : Number(precision)];
    const spell = "dioux".includes(kind) ? integerAt : floatAt;
    const texts = Array.from({ length: lanes }, () => {
      const [lead, body, takesZeros] = spell(view, at, bits, kind, flags, digits);
      const zeros = takesZeros && flags.includes("0") && !flags.includes("-") ? width - lead.length : 0;
      const text = (lead + body.padStart(zeros, "0"))[flags.includes("-") ? "padEnd" : "padStart"](width);
      at += bits / 8;
      return letter === kind ? text : text.toUpperCase();
    });
    return texts.join(", ");
  });
}

/**
 * Gives the sign and the prefix, the rest, and whether zeros may pad between them.
 * @typedef {(view: DataView, at: number, bits: number, kind: string, flags: string, digits?: number)
 *   => [string, string, boolean]} Spelling
 */

/** @param {boolean} isNegative @param {string} flags */
const signOf = (isNegative, flags) =>
  isNegative ? "-" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";

/** @type {Spelling} */
function integerAt(view, at, bits, kind, flags, digits) {
  const word = bits === 64 ? view.getBigUint64(at, true) : BigInt(view.getUint32(at, true));
  const isSigned = "di".includes(kind);
  const value = isSigned ? BigInt.asIntN(bits, word) : word;
  const base = flags.includes("#") ? kind : "";
  const bare = value ? (value < 0 ? -value : value).toString({ o: 8, x: 16 }[kind]) : "";
  const lead = isSigned ? signOf(value < 0, flags) : base === "x" && value ? "0x" : "";
  return [lead, (base === "o" ? `0${bare}` : bare).padStart(digits ?? 1, "0"), digits === undefined];
}

/** @type {Spelling} */
function floatAt(view, at, bits, kind, flags, digits) {
  const value = bits === 64 ? view.getFloat64(at, true) : view.getFloat32(at, true);
  const [sign, size] = [signOf(view.getInt8(at + bits / 8 - 1) < 0, flags), Math.abs(value)];
  if (!isFinite(size)) return [sign, size ? "inf" : "nan", false];
  let [text, suffix] = kind === "a" ? hexadecimal(size, digits) : decimal(size, kind, digits ?? 6);
  const drops = kind === "a" ? digits === undefined : kind === "g" && !flags.includes("#");
  if (drops) text = text.replace(/0*$/, "");
  return [
    kind === "a" ? `${sign}0x` : sign,
    (flags.includes("#") ? text : text.replace(/\.$/, "")) + suffix,
    true,
  ];
}

/** @param {number} size @param {string} kind @param {number} digits @returns {string[]} with a point; the exponent */
function decimal(size, kind, digits) {
  if (kind === "f") return [pointed(rounded(size, 10, digits), digits), ""];
  if (kind === "g" && digits) digits--;
  let power = Number(size.toExponential(99).split("e")[1]);
  if (rounded(size, 10, digits - power).length > digits + 1) power++;
  if (kind === "g" && power >= -4 && power <= digits) return decimal(size, "f", digits - power);
  const exponent = `e${signOf(power < 0, "+")}${String(Math.abs(power)).padStart(2, "0")}`;
  return [pointed(rounded(size, 10, digits - power), digits), exponent];
}

/** @param {number} size */
function hexadecimal(size, digits = 13) {
  let power = size && Math.max(Math.round(Math.log2(size)), -1022);
  if (size && size < 2 ** power && power > -1022) power--;
  return [
    pointed(rounded(size / 2 ** power, 16, digits), digits),
    `p${signOf(power < 0, "+")}${Math.abs(power)}`,
  ];
}

/**
 * The digits of `size * base ** places`. A tie goes to the even one, where `toFixed` would round up.
 * @param {number} size @param {number} base @param {number} places
 */
function rounded(size, base, places) {
  let below = BigInt(base) ** BigInt(Math.max(-places, 0));
  for (; size % 1; size *= 2) below *= 2n;
  const above = BigInt(size) * BigInt(base) ** BigInt(Math.max(places, 0));
  const whole = above / below;
  return (2n * (above % below) + (whole & 1n) > below ? whole + 1n : whole).toString(base);
}

/** @param {string} digits @param {number} places after the point */
function pointed(digits, places) {
  const all = digits.padStart(places + 1, "0");
  return `${all.slice(0, all.length - places)}.${all.slice(all.length - places)}`;
}
