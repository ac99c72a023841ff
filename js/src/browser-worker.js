import { startPython } from "./python.js";

/** With no bundler, Pyodide is where npm has put it: beside this package. @param {URL} url */
const placed = (url) => new URL(url.href.replace("/spirvkit/src/pyodide/", "/pyodide/"));

// Bundlers copy a file that is named like this, and give it a name of their own.
const loader = placed(new URL("pyodide/pyodide.mjs", import.meta.url));
const glue = placed(new URL("pyodide/pyodide.asm.mjs", import.meta.url));
const wasm = placed(new URL("pyodide/pyodide.asm.wasm", import.meta.url));
const library = new URL("../dist/stdlib.zip", import.meta.url);
const archive = new URL("../dist/spirvkit.bin", import.meta.url);

/** @param {URL} url */
const imported = (url) => import(/* @vite-ignore */ /* webpackIgnore: true */ url.href);

async function start() {
  const { loadPyodide } = await imported(loader);
  const made = imported(glue);
  const places = {
    indexURL: `${wasm}#`, // Pyodide adds the file's usual name, which then is only a fragment
    stdLibURL: library.href,
    createPyodideModule: async (/** @type {object} */ settings) => (await made).default(settings),
  };
  return Promise.race([startPython(loadPyodide, places, fetch(archive)), failureOfWasm()]);
}

/** Pyodide would only log it, and wait for ever. @returns {Promise<never>} */
function failureOfWasm() {
  const instantiate = WebAssembly.instantiateStreaming;
  return new Promise((_, reject) => {
    WebAssembly.instantiateStreaming = (...given) => {
      const instance = instantiate(...given);
      instance.catch((error) => reject(new Error(`cannot load ${wasm}: ${error.message}`)));
      return instance;
    };
  });
}

const started = start();
onmessage = async ({ data }) => {
  try {
    postMessage({ json: (await started)(data), files: [] });
  } catch (error) {
    postMessage({ fault: /** @type {Error} */ (error).message });
  }
};
