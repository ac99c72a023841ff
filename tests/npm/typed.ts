import { createTranslator, type Options, SpirvkitError, translate } from "spirvkit";
import { createProgram } from "spirvkit/host";
import * as baked from "./shaders.mjs";

declare const bytes: Uint8Array;
declare const unknown: Options;

const text: string = (await translate(bytes)).code;
const binary: Uint8Array = (await translate(bytes, { emit: "spirv", level: "Os" })).code;
const stages = await translate([bytes, bytes], { samplers: { "0:1": "dynamic" }, allow: ["fence"] });
const texts: string[] = stages.map((each) => each.code);
await createTranslator({ cache: new Map() }).translate(text, { spec_constants: { 0: 1.5, 1: 2n } });
const codeOf = (error: unknown): string => (error instanceof SpirvkitError ? error.code : "");

// @ts-expect-error: there is no such option
await translate(bytes, { level: "O", strip: true });
// @ts-expect-error: a page cannot verify
await translate(bytes, { verify: true });
// @ts-expect-error: this is no binding
await translate(bytes, { samplers: { clouds: "dynamic" } });
// @ts-expect-error: these options may ask for a binary
const either: string = (await translate(bytes, unknown)).code;

const program = await createProgram(null, {
  baked,
  translate: (stages) => translate(stages, { points: true }),
});
const sky = await program.renderPipeline("sky", { constants: { gain: 2 } });
const made = await program.renderPipeline([bytes, bytes], { constants: { anything: 1 } });
const pass = program.beginRenderPass(program.device.createCommandEncoder(), { colorAttachments: [] });
pass.setPipeline(sky);
pass.setDescriptorSet(0, made.descriptorSet(0, { Any: program.buffer(made.pack("Any", { x: 1 }), 64) }));
pass.pushConstants({ time: 1 });
await (await createProgram(null, { translate })).computePipeline(await translate(bytes));
const name: string | undefined = await baked.findPipeline([bytes]);

// @ts-expect-error: no such pipeline is baked
await program.renderPipeline("sea");
// @ts-expect-error: a baked pipeline keeps its types
sky.descriptorSet(0, { cloud: 1 });
