// Fills dist/ from the Python sources. `npm pack` runs this first.
// The work is done in Pyodide, since bytecode is only good for the Python that made it.

import { mkdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { loadPyodide } from "pyodide";

const dist = new URL("../dist", import.meta.url);
rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);

const python = await loadPyodide({ env: { PYTHONHASHSEED: "0" } });
python.mountNodeFS("/repository", fileURLToPath(new URL("../..", import.meta.url)));
python.runPython("import sys; sys.path += ['/repository/src', '/repository/js/build']");
python.pyimport("dist").write(JSON.stringify(python.lockfile.info));
