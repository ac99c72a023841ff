// spirvkit in Pyodide. This is what a worker runs.

import { runtime } from "../dist/facts.js";

/** @import { loadPyodide, PyodideConfig } from "pyodide" */
/** @import { Request } from "./thread.js" */

const ARCHIVE = "/spirvkit.zip";

/**
 * @param {typeof loadPyodide} load
 * @param {PyodideConfig} places where Pyodide finds its files
 * @param {Promise<Response>} compressed dist/spirvkit.bin
 * @param {(path: string) => Uint8Array | string} [read] the bytes of a file, or why there are none
 * @returns {Promise<(request: Request) => string>}
 */
export async function startPython(load, places, compressed, read) {
  // With a list of no packages, Pyodide has nothing more that it could fetch.
  const lockFileContents = { info: runtime, packages: {} };
  const [python, archive] = await Promise.all([
    load({ ...places, lockFileContents }),
    compressed.then(inflated),
  ]);
  python.FS.writeFile(ARCHIVE, new Uint8Array(archive));
  python.runPython(`import sys; sys.path.insert(0, "${ARCHIVE}")`);
  const reader = read && ((/** @type {string} */ path) => python.toPy(read(path)));
  const server = python.pyimport("spirvkit._internal.tools.serving").Server(reader);
  return ({ json, sources }) => {
    const converted = python.toPy(sources);
    const answer = server.answer(json, converted);
    converted.destroy();
    return answer;
  };
}

/** @param {Response} response */
function inflated({ ok, url, body }) {
  if (!ok || !body) throw new Error(`cannot load ${url}`);
  return new Response(body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}
