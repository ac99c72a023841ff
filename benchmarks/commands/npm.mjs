// The part of `python -m benchmarks npm` that runs in Node and in the page.

import { start, translate } from "spirvkit";

export async function measure(count, read, now) {
  async function timed(action) {
    const before = now();
    const outcome = await action().catch((error) => error.diagnostics.map((each) => each.code));
    return { outcome, time: now() - before };
  }
  const translated = (bytes) => timed(async () => (await translate(bytes, { storage_format: "rgba8" })).code);

  const modules = await Promise.all(Array.from({ length: count }, (_, n) => read(`${n}.spv`)));
  const started = await timed(start);
  const runs = [];
  for (const bytes of modules) runs.push(await translated(bytes));
  const written = modules.filter((_, n) => typeof runs[n].outcome === "string");
  const again = await timed(async () => {
    for (const bytes of written) await translated(bytes);
  });
  return {
    start: started.time,
    again: again.time / Math.max(written.length, 1),
    times: runs.map((each) => each.time),
    outcomes: runs.map((each) => each.outcome),
  };
}
