// Calls become requests to `tools/serving.py`, and its answers are kept.

import { cached } from "../dist/basics.js";
import { build, version } from "../dist/facts.js";
import { sha256 } from "../dist/hashes.js";
import { errorOf, SpirvkitError } from "./errors.js";
import { Thread } from "./thread.js";

/** @import { Cache, Source, Translator } from "./index.js" */
/** @import { Request, Spawn } from "./thread.js" */

/** @param {Spawn} spawn @param {Cache | null} cache @returns {Translator} */
export function translatorOf(spawn, cache) {
  const thread = new Thread(spawn);
  /** @type {Map<string, Promise<string>>} so that equal calls which overlap are answered together */
  const underWay = new Map();

  /** @param {string} key @param {Request} request */
  async function keptOrMade(key, request) {
    const kept = await orNothing(() => cache?.get(key));
    if (kept) return kept;
    const { json } = await thread.ask(request);
    if (!JSON.parse(json).error) await orNothing(() => cache?.set(key, json));
    return json;
  }

  /** @param {Request} request */
  async function answerTo(request) {
    if (!crypto.subtle) return (await thread.ask(request)).json; // a page on plain HTTP cannot hash
    const key = await keyOf(request);
    return cached(underWay, key, () => keptOrMade(key, request).finally(() => underWay.delete(key)));
  }

  return {
    async translate(/** @type {Source | readonly Source[]} */ input, /** @type {object} */ options = {}) {
      const isPipeline = Array.isArray(input);
      const request = requestFor({ job: "translate", options, isPipeline }, isPipeline ? input : [input]);
      const { modules, error } = JSON.parse(await answerTo(request));
      if (error) throw new SpirvkitError(error);
      return isPipeline ? modules.map(decoded) : decoded(modules[0]);
    },

    async explain(source, options = {}) {
      const { json } = await thread.ask(requestFor({ job: "explain", options }, [source]));
      const { modules, text, error, steps = [] } = JSON.parse(json);
      return error ? { steps, error: new SpirvkitError(error) } : { steps, text, ...decoded(modules[0]) };
    },

    start: async () => void (await thread.ask(requestFor({ job: "start" }, []))),
    close: () => thread.end("the translator was closed"),
  };
}

/** @param {object} asked @param {unknown[]} sources @returns {Request} */
const requestFor = (asked, sources) => ({ json: spelled(asked), sources: sources.map(copyOf) });

/** The caller may reuse its memory at once. @param {unknown} source */
function copyOf(source) {
  if (typeof source === "string") return source;
  if (source instanceof ArrayBuffer) return new Uint8Array(source).slice();
  if (!ArrayBuffer.isView(source)) throw errorOf("usage", "a module is bytes or assembly text");
  return new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice();
}

/**
 * JSON as Python reads it, with sorted keys. `JSON.stringify` would lose -0, infinities and big integers.
 * @param {unknown} value
 * @returns {string}
 */
function spelled(value) {
  if (typeof value === "number" || typeof value === "bigint")
    return Object.is(value, -0) ? "-0.0" : `${value}`;
  if (typeof value === "string" || typeof value === "boolean" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(spelled)}]`;
  if (Object.prototype.toString.call(value) !== "[object Object]") {
    throw errorOf("usage", "options hold only plain objects, arrays, strings, numbers and booleans");
  }
  const members = Object.entries(/** @type {object} */ (value)).filter(([, each]) => each !== undefined);
  return `{${members.map(([key, each]) => `${JSON.stringify(key)}:${spelled(each)}`).sort()}}`;
}

/** `build` tells apart two packages that were made from different sources. @param {Request} request */
async function keyOf({ json, sources }) {
  const lengths = sources.map((each) => (typeof each === "string" ? JSON.stringify(each) : each.length));
  const parts = [`${json}[${lengths}]`, ...sources.filter((each) => typeof each !== "string")];
  const whole = await new Blob(/** @type {BlobPart[]} */ (parts)).arrayBuffer();
  return `${version}-${build}-${await sha256(whole)}`;
}

/** A cache that is full or forbidden costs only time. @template T @param {() => T} action */
const orNothing = (action) =>
  Promise.resolve()
    .then(action)
    .catch(() => undefined);

/** @param {any} module @returns {any} */
function decoded({ base64, ...rest }) {
  if (base64 === undefined) return rest;
  return { code: Uint8Array.from(atob(base64), (each) => each.charCodeAt(0)), ...rest };
}
