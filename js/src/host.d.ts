import type {
  Bytes,
  Pipeline,
  PipelineOptions,
  Program,
  ProgramOptions,
  RenderOptions,
} from "../dist/library.js";
import type { Translation } from "./index.js";

export type * from "../dist/library.js";

/** The SPIR-V of a pipeline's stages, or what `translate` gave for them. */
export type Shaders = Bytes | readonly Bytes[] | Translation | readonly Translation[];

export interface Settings<Baked> extends ProgramOptions {
  /** A module that `--host` wrote. Its pipelines are found by name, and by the hash of their SPIR-V. */
  baked?: {
    version: string;
    plans: readonly { name: string }[];
    createProgram(gpu: null): Promise<Baked>;
  };
  /** Is called for SPIR-V that is not baked, and must give WGSL. */
  translate?(stages: Uint8Array[]): Promise<readonly Translation<unknown>[]>;
}

/** What a pipeline takes, if its shaders are not known until it runs. */
export interface Unknown {
  sets: Record<number, Record<string, unknown>>;
  blocks: Record<string, unknown>;
  push: Record<string, unknown>;
  constants: Record<string, number | boolean>;
}

type Makers = "renderPipeline" | "computePipeline";

export interface OpenProgram extends Omit<
  Program<Record<"render" | "compute", Record<string, Unknown>>>,
  Makers
> {
  renderPipeline(shaders: Shaders, options?: RenderOptions<Unknown>): Promise<Pipeline<Unknown>>;
  computePipeline(shaders: Shaders, options?: PipelineOptions<Unknown>): Promise<Pipeline<Unknown>>;
}

export declare function createProgram<Baked = {}>(
  gpu: GPUAdapter | GPUDevice | null,
  settings?: Settings<Baked>,
): Promise<OpenProgram & Pick<Baked, Makers & keyof Baked>>;
