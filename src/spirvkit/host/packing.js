// From objects and arrays to the bytes of a block, as the shader lays them out.

import { fail } from "./basics.js";

/** @import { DataType } from "./plan.js" */
/** @typedef {(view: DataView, at: number, value: any) => void} Packer */

/**
 * Members that a value lacks are left as they are.
 * @param {DataType} type
 * @param {string} path how messages call it
 * @returns {Packer}
 */
export function packerFor(type, path) {
  if (type.members) return structPacker(type.members, path);
  if (!type.element) return scalarPacker(type, path);
  if (type.kind === "array") return arrayPacker(type, type.element, path);
  // A matrix is given as one list of numbers, column after column.
  const column = type.kind === "matrix" ? type.element : type;
  const scalar = column.element ?? column;
  const pack = scalarPacker(scalar, path);
  const [rows, width, stride] = [column.count ?? 1, (scalar.bits ?? 32) / 8, type.stride ?? 0];
  const [down, across] = type.row_major ? [stride, width] : [width, stride];
  const length = column === type ? rows : rows * (type.count ?? 1);
  const offsets = Array.from({ length }, (_, n) => (n % rows) * down + Math.floor(n / rows) * across);
  const isFloats = scalar.kind === "float" && width === 4;
  return (view, at, numbers) => {
    if (numbers.length !== length) fail(`${path} is a ${type.name}, so it takes ${length} numbers`);
    if (isFloats) for (let n = 0; n < length; n++) view.setFloat32(at + offsets[n], numbers[n], true);
    else for (let n = 0; n < length; n++) pack(view, at + offsets[n], numbers[n]);
  };
}

/**
 * The bytes that a value fills. An unsized array at the end is as long as it is given.
 * @param {DataType} type
 * @param {any} value
 * @returns {number}
 */
export function packedSize(type, value) {
  const last = type.members?.at(-1);
  if (last) return Math.max(type.size ?? 0, last.offset + packedSize(last.type, value?.[last.name]));
  return type.kind === "array" && !type.count ? (value?.length ?? 0) * (type.stride ?? 0) : (type.size ?? 0);
}

/**
 * @param {NonNullable<DataType["members"]>} members
 * @param {string} path
 * @returns {Packer}
 */
function structPacker(members, path) {
  const byName = new Map(
    members.map(({ name, offset, type }) => [name, { offset, pack: packerFor(type, `${path}.${name}`) }]),
  );
  const known = [...byName.keys()].join(", ") || "none";
  return (view, at, values) => {
    if (typeof values !== "object") fail(`${path} takes an object`);
    for (const name in values) {
      const member = byName.get(name) ?? fail(`${path} has no member ${name}; it has ${known}`);
      if (values[name] !== undefined) member.pack(view, at + member.offset, values[name]);
    }
  };
}

/**
 * @param {DataType} type
 * @param {DataType} element
 * @param {string} path
 * @returns {Packer}
 */
function arrayPacker({ count = Infinity, stride = 0 }, element, path) {
  const pack = packerFor(element, `${path}[]`);
  return (view, at, items) => {
    if (!(items.length <= count)) fail(`${path} takes an array of at most ${count} elements`);
    for (let n = 0; n < items.length; n++) pack(view, at + n * stride, items[n]);
  };
}

/**
 * @param {DataType} type
 * @param {string} path
 * @returns {Packer}
 */
function scalarPacker({ kind, name, bits = 32 }, path) {
  const isBig = kind !== "float" && bits === 64;
  const setter = kind === "float" ? `setFloat${bits}` : isBig ? "setBigUint64" : `setUint${bits}`;
  const what = kind === "pointer" ? "address, such as that of an allocation" : name;
  const set = /** @type {any} */ (DataView.prototype)[setter];
  return (view, at, value) => {
    if (typeof value === "object" || typeof value === "string") fail(`${path} takes one ${what}`);
    set.call(view, at, isBig ? BigInt(value) : value, true);
  };
}
