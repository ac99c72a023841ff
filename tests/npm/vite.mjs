import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import spirvkit from "spirvkit/vite";

const { build, createLogger, createServer } = await import(process.argv[2]);
const found = { warnings: [], served: [] };
const spy = { name: "spy", transform: (code, id) => void (id.endsWith(".toml") && (found.loaded ??= code)) };
const customLogger = { ...createLogger("silent"), warn: (text) => found.warnings.push(text) };
const settings = { configFile: false, logLevel: "warn", customLogger, plugins: [spirvkit(), spy] };

writeFileSync("index.html", '<script type="module" src="./main.js"></script>');
writeFileSync("main.js", 'import { plans } from "./shaders/all.toml"; console.log(plans);');
found.built = (await build(settings)).output[0].code;

const server = await createServer({ ...settings, server: { middlewareMode: true, ws: false } });
const { client } = server.environments;
let reloads = 0;
client.hot.send = ({ type }) => (reloads += type === "full-reload");

async function serve() {
  try {
    found.served.push((await client.transformRequest("/shaders/all.toml?import")).code);
  } catch ({ message, loc, frame }) {
    found.served.push({ message, loc, frame });
  }
}

/** The page must be told to load again. */
async function serveAfter(change) {
  await setTimeout(300); // the watcher takes changes that come closer together for one
  const before = reloads;
  change();
  for (let waited = 0; reloads === before; waited++) {
    if (waited > 600) throw new Error(`nothing was reloaded after ${change}`);
    await setTimeout(50);
  }
  await serve();
}

const vertex = readFileSync("shaders/sky.vert.spv");
await client.transformRequest("/main.js");
await serve();
await serveAfter(() => copyFileSync("shaders/brighter.frag.spv", "shaders/sky.frag.spv"));
await serveAfter(() => copyFileSync("shaders/star.spv", "shaders/sky.vert.spv"));
await serveAfter(() => rmSync("shaders/sky.vert.spv"));
await serveAfter(() => writeFileSync("shaders/sky.vert.spv", vertex));
await server.close();
console.log(JSON.stringify(found));
