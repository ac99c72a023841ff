import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createTranslator, SpirvkitError, version } from "spirvkit";

const [vertex, fragment, star] = ["sky.vert", "sky.frag", "star.vert"].map((name) =>
  readFileSync(`${name}.spv`),
);
const cache = new Map();
let [writes, isFull] = [0, false];
const { translate, explain, close } = createTranslator({
  cache: {
    get: (key) => cache.get(key),
    async set(key, text) {
      if (isFull) throw new Error("no room");
      cache.set(key, text);
      writes++;
    },
  },
});

// Closing ends what is under way, and a later call starts anew.
const abandoned = explain(vertex);
close();
await assert.rejects(abandoned, { code: "worker-lost" });

// The same bytes in any view are one request, and the caller may reuse them at once.
const padded = new Uint8Array([0, 0, 0, 0, ...fragment]);
const both = Promise.all([translate(new Uint32Array(padded.buffer, 4)), translate(fragment)]);
padded.fill(0);
const [one, twin] = await both;
assert.deepEqual([one, writes], [twin, 1]);
assert.notEqual(one.report, twin.report);

const options = { link_stages: true, samplers: { "0:0": "border-white" }, spec_constants: { 0: -0 } };
const stages = await translate([vertex, fragment], options);
const other = await translate([vertex, fragment], { ...options, spec_constants: { 0: 0 } });
assert.notEqual(other[1].code, stages[1].code);
const assembly = await translate(vertex, { emit: "assembly", passes: [] });
const texts = [one, ...stages, await translate(assembly.code)];
const binary = (await translate(fragment, { emit: "spirv", level: "Os" })).code;
assert(binary instanceof Uint8Array);

for (const [code, message, ...given] of [
  ["point-size", /--points/, star],
  ["point-size", /^stage 1: /, [star]],
  ["invalid-module", /magic number/, new Uint8Array(20)],
  ["usage", /did you mean 'level'/, vertex, { levl: "O" }],
  ["usage", /verify is not in the npm package/, vertex, { verify: true }],
  ["usage", /plain objects/, vertex, { samplers: new Map() }],
  ["usage", /at least one stage/, []],
  ["usage", /bytes or assembly/, 7],
]) {
  await assert.rejects(translate(...given), (error) => {
    assert(error instanceof SpirvkitError);
    assert.deepEqual([error.code, error.diagnostics[0].code], [code, code]);
    assert.match(error.message, message);
    return true;
  });
}

const explained = await explain(fragment);
assert.equal(explained.text, one.code);
assert(explained.steps.some(({ changes }) => changes.some(([mark]) => mark === "+")));
const refused = await explain(star);
assert(refused.error.code === "point-size" && refused.steps.length > 0);

isFull = true;
assert.match((await translate(star, { points: true })).code, /@vertex/);

// What is kept needs no Python, whatever the order of the options.
const later = createTranslator({ cache });
const ending = setInterval(later.close);
assert.deepEqual(await later.translate([vertex, fragment], { spec_constants: {}, ...options }), stages);
clearInterval(ending);
assert([...cache.keys()].every((key) => key.startsWith(version)));

// A page on plain HTTP has no hashing.
Object.defineProperty(crypto, "subtle", { value: undefined });
assert.equal((await translate(fragment)).code, one.code);

console.log(JSON.stringify({ texts, binary: [...binary], version })); // and the worker lets the program end
