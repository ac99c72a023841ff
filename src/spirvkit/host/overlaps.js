// WebGPU lets no draw or dispatch bind one buffer both to read and to write, or write one range twice.

import { fail } from "./basics.js";

/** @import { Entry } from "./pipelines.js" */
/** @import { BoundGroup } from "./sets.js" */

/** @typedef {{entry: Entry, buffer: GPUBuffer, offset: number, size: number}} Use */

/** The caller's buffers in a group, and the heap. @param {BoundGroup} bound @returns {Use[]} */
export function usesIn({ group, fed }) {
  return group.entries.flatMap((entry, n) => {
    const resource = entry.source.kind === "heap" ? entry.own : fed[n]?.resource;
    const { buffer, offset = 0, size = Infinity } = /** @type {GPUBufferBinding} */ (resource ?? {});
    return buffer ? [{ entry, buffer, offset, size }] : [];
  });
}

/** @param {BoundGroup[]} bound @param {number} count of those groups that the pipeline has */
export function checkOverlaps(bound, count) {
  for (let one = 0; one < count; one++)
    for (const use of bound[one].uses)
      for (let other = 0; other < count && writes(use); other++)
        for (const each of bound[other].uses)
          if (each !== use && each.buffer === use.buffer) check(use, each);
}

/** @param {Use} use */
const writes = (use) => use.entry.layout.buffer?.type === "storage";

/** @param {Use} writer @param {Use} other */
function check(writer, other) {
  const both = [writer.entry, other.entry];
  const isApart = other.offset >= writer.offset + writer.size || writer.offset >= other.offset + other.size;
  if (writes(other) && (isApart || both.some((each) => each.layout.buffer?.hasDynamicOffset))) return;
  const named = both.filter((each) => each.isOfSet);
  const outside = named.find(
    (each) => each.source.kind !== "descriptor" || each.layout.buffer?.type === "uniform",
  );
  const advice = outside
    ? `give ${outside.where} a buffer of its own`
    : `pass ${named.map((each) => `--heap-buffer ${each.slot}`).join(" ")}, or --overlapping-buffers`;
  const clash = `${writer.entry.where} may write a buffer that is also bound as ${other.entry.where}`;
  if (named.length) fail(`${clash}, which WebGPU forbids; ${advice}`);
}
