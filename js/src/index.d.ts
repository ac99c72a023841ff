/** A SPIR-V binary, or its assembly. */
export type Source = ArrayBuffer | ArrayBufferView | string;

export type Format = "wgsl" | "spirv" | "assembly" | "c";

/** The keys of a manifest's `options`. The build adds the others, from their one definition. */
export interface Options<Emit extends Format = Format> {
  /** The default is WGSL. Give `"spirv"` to optimize for Vulkan. */
  emit?: Emit;
}

export interface Diagnostic {
  /** It stays the same from release to release, whereas the wording may change. */
  code: string;
  message: string;
  advice: string | null;
  instruction: string | null;
  /** The place in the shader's source, if it was compiled with `-g`. */
  file: string | null;
  line: number | null;
  column: number | null;
}

/** What `--report` writes for one module. */
export interface Report {
  input_bytes: number;
  output_bytes: number;
  warnings: string[];
  diagnostics: Diagnostic[];
  allowed: string[];
  [field: string]: any;
}

export interface Translation<Code = string> {
  code: Code;
  report: Report;
}

/** One run of a pass. Sizes are in bytes. */
export interface Step {
  name: string;
  seconds: number;
  size_before: number;
  size_after: number;
  /** Lines of assembly. `"@"` stands for unchanged lines that are left out. */
  changes: [mark: "+" | "-" | " " | "@", line: string][];
}

/** A refused module has the steps that ran before. `text` is the output, as assembly if it is binary. */
export type Explanation = { steps: Step[] } & (
  | (Translation<string | Uint8Array<ArrayBuffer>> & { text: string; error?: undefined })
  | { error: SpirvkitError }
);

type CodeIn<Emit> = Emit extends "spirv" ? Uint8Array<ArrayBuffer> : string;

export interface Translator {
  /** One module, as `spirvkit opt` writes it. */
  translate<Emit extends Format = "wgsl">(
    source: Source,
    options?: Options<Emit>,
  ): Promise<Translation<CodeIn<Emit>>>;
  /** The stages of one pipeline, with one layout for all. */
  translate<Emit extends Format = "wgsl">(
    stages: readonly Source[],
    options?: Options<Emit>,
  ): Promise<Translation<CodeIn<Emit>>[]>;
  /** One module, with what each pass did to it. This is slower, and is not cached. */
  explain(source: Source, options?: Options): Promise<Explanation>;
  /** Download and start the translator now, rather than when it is first needed. */
  start(): Promise<void>;
  /** End the worker, and free its memory. A later call starts another. */
  close(): void;
}

/** Where results are kept. A `Map` will do. A key is also a good name for a file. */
export interface Cache {
  get(key: string): string | undefined | Promise<string | undefined>;
  set(key: string, text: string): unknown;
}

/** A translator with a worker of its own. With a cache of `null`, it keeps nothing. */
export declare function createTranslator(settings?: { cache?: Cache | null }): Translator;

export declare const translate: Translator["translate"];
export declare const explain: Translator["explain"];
export declare const start: Translator["start"];
export declare const close: Translator["close"];
export declare const version: string;

export declare class SpirvkitError extends Error {
  /** That of the first diagnostic. */
  code: string;
  diagnostics: Diagnostic[];
}
