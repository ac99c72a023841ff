import { translatorOf } from "./translator.js";

export { version } from "../dist/facts.js";
export { SpirvkitError } from "./errors.js";

/** @type {import("./thread.js").Spawn} */
function spawn(hear) {
  const worker = new Worker(new URL("./browser-worker.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => hear(data);
  worker.onerror = ({ message }) => hear({ fault: message ?? "its script did not load" });
  return { post: (request) => worker.postMessage(request), end: () => worker.terminate() };
}

/** @param {string} key */
const urlOf = (key) => `${location.origin}/spirvkit/${key}`; // only a name, which is never fetched

/** @type {import("./index.js").Cache} It outlives the page, so a second visit need not start Python. */
const stored = {
  get: async (key) => (await caches.match(urlOf(key), { cacheName: "spirvkit" }))?.text(),
  set: async (key, text) => (await caches.open("spirvkit")).put(urlOf(key), new Response(text)),
};

/** @type {typeof import("./index.js").createTranslator} */
export const createTranslator = ({ cache = stored } = {}) => translatorOf(spawn, cache);

export const { translate, explain, start, close } = createTranslator();
