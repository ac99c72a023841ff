// A Vite plugin. It imports a manifest as the module that `spirvkit build --host` writes.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { spawn } from "./node-thread.js";
import { Thread } from "./thread.js";

/** @import { Diagnostic } from "./index.js" */

// A module may name any file as its source, and only a shader is to be shown.
const SHADER = /\.(vert|frag|comp|geom|tesc|tese|task|mesh|glsl|hlsli?|slang|h|inc)$/;

/** @type {typeof import("./vite.js").default} */
export default function spirvkit({ include = /\.toml$/, types = true } = {}) {
  const thread = new Thread(spawn);
  return {
    name: "spirvkit",
    enforce: "pre",
    // The package finds its worker and its archives beside its own files.
    config: () => ({ optimizeDeps: { exclude: ["spirvkit"] } }),

    async load(/** @type {string} */ id) {
      if (id.search(include) < 0) return;
      const { json, files } = await thread.ask({
        json: JSON.stringify({ job: "build", manifest: id }),
        sources: [],
      });
      for (const file of files) this.addWatchFile(resolve(file));
      const { code, declarations, warnings, error } = JSON.parse(json);
      if (error)
        this.error({ message: error.message, id, stack: "", ...placeOf(error.diagnostics, dirname(id)) });
      for (const warning of warnings) this.warn(warning);
      if (types) writeIfChanged(id.replace(/\.\w+$/, ".d$&.ts"), declarations);
      return { code, moduleType: "js" };
    },
  };
}

/**
 * The first line of a shader's source that is at fault, if the module names it and the file can be found.
 * @param {Diagnostic[]} diagnostics
 * @param {string} folder of the manifest
 */
function placeOf(diagnostics, folder) {
  const { file, line } = diagnostics.find((each) => each.file && each.line) ?? {};
  const path =
    file && [resolve(folder, file), resolve(file)].find((each) => SHADER.test(each) && existsSync(each));
  if (!path || !line) return {};
  const rows = readFileSync(path, "utf8")
    .split(/\r?\n/)
    .map((text, n) => `${n + 1 === line ? ">" : " "} ${String(n + 1).padStart(4)} | ${text}`);
  return {
    loc: { file: path, line, column: 0 },
    frame: rows.slice(Math.max(line - 3, 0), line + 2).join("\n"),
  };
}

/** @param {string} path @param {string} text */
function writeIfChanged(path, text) {
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
}
