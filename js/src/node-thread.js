import { Worker } from "node:worker_threads";

/** @type {import("./thread.js").Spawn} */
export function spawn(hear) {
  const worker = new Worker(new URL("./node-worker.js", import.meta.url), { execArgv: [] });
  worker.on("message", hear).on("error", (error) => hear({ fault: String(error) }));
  return {
    post(request) {
      worker.ref();
      worker.postMessage(request);
    },
    rest: () => worker.unref(), // so that it keeps no program from ending
    end: () => worker.terminate(),
  };
}
