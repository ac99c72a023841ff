import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { parentPort } from "node:worker_threads";
import { loadPyodide } from "pyodide";
import { startPython } from "./python.js";

/** @type {string[]} those that the present request has asked for */
let files = [];

/** @param {string} path */
function read(path) {
  files.push(path);
  try {
    return new Uint8Array(readFileSync(path));
  } catch (error) {
    return /** @type {Error} */ (error).message.replace(/^\w+: |, \w+( '.*')?$/g, ""); // only the cause
  }
}

const places = {
  indexURL: fileURLToPath(new URL(".", import.meta.resolve("pyodide"))),
  stdLibURL: fileURLToPath(new URL("../dist/stdlib.zip", import.meta.url)),
};
const archive = readFile(new URL("../dist/spirvkit.bin", import.meta.url)).then((data) => new Response(data));
const started = startPython(loadPyodide, places, archive, read);

parentPort?.on("message", async (request) => {
  try {
    const answer = await started;
    files = [];
    parentPort?.postMessage({ json: answer(request), files });
  } catch (error) {
    parentPort?.postMessage({ fault: String(error) });
  }
});
