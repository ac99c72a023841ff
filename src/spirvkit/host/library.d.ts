/** What a pipeline takes, by name. spirvkit writes one such type for each pipeline. */
export interface Takes {
  sets: Record<number, object>;
  blocks: Record<string, unknown>;
  push: object;
  constants: object;
}

export interface Pipelines {
  render: Record<string, Takes>;
  compute: Record<string, Takes>;
}

export type Bytes = ArrayBuffer | ArrayBufferView;
/** A part of the heap. It serves as a `GPUBufferBinding` too. */
export interface Allocation {
  /** For a shader. Add to it to point further in. */
  readonly address: number;
  /** The whole heap. */
  readonly buffer: GPUBuffer;
  readonly offset: number;
  readonly size: number;
}
export type BufferResource = GPUBuffer | GPUBufferBinding;
/** Some levels or layers of a texture. */
export type TexturePart = { texture: GPUTexture } & Omit<GPUTextureViewDescriptor, "dimension">;
export type ImageResource = GPUTexture | TexturePart;
export type SamplerResource = Sampler | GPUSampler;
export type SampledImageResource = TexturePart & { sampler: SamplerResource };

export type AddressMode = GPUAddressMode | "clamp-to-border";

/** A sampler as Vulkan describes it. */
export interface SamplerState extends Omit<GPUSamplerDescriptor, `addressMode${string}`> {
  /** For all three axes. */
  addressMode?: AddressMode;
  addressModeU?: AddressMode;
  addressModeV?: AddressMode;
  addressModeW?: AddressMode;
  borderColor?: "transparent-black" | "opaque-black" | "opaque-white";
  lodBias?: number;
}

export interface Sampler {
  readonly state: SamplerState;
}

export interface ProgramOptions {
  /** More to ask an adapter for. */
  features?: GPUFeatureName[];
  limits?: Record<string, number>;
  /** Is told each message of a shader. The default is `console.log`, or `console.error` for an abort. */
  print?: (message: string, isAbort: boolean) => void;
  /** The room for what one pipeline prints in one submit: 4 bytes for each message and each number. */
  printfBytes?: number;
  /** The room for what geometry, tessellation, task and mesh shaders make in one render pass. 64 MiB by default. */
  scratchBytes?: number;
  /** The size of the heap, which is made when it is first needed. The default is 64 MiB. */
  heapBytes?: number;
}

export interface PipelineOptions<T extends Takes> {
  /** Specialization constants, by name or by id. */
  constants?: Partial<T["constants"]> & Record<number, number | boolean>;
  /** Which entry points to use, if a module has several of one stage. */
  entryPoints?: string[];
  /** The buffers that `setDescriptorSet` gives a dynamic offset. */
  dynamic?: (keyof T["blocks"] & string)[];
}

/** Those that WebGPU lacks are for geometry and tessellation shaders. */
export type Topology =
  | GPUPrimitiveTopology
  | "triangle-fan"
  | `${"line" | "triangle"}-${"list" | "strip"}-with-adjacency`
  | "patch-list";

export interface Rectangle {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Viewport extends Rectangle {
  minDepth?: number;
  maxDepth?: number;
  scissor: Rectangle;
}

export interface RenderOptions<T extends Takes> extends PipelineOptions<T> {
  buffers?: (GPUVertexBufferLayout | null)[];
  targets?: (GPUColorTargetState | null)[];
  primitive?: Omit<GPUPrimitiveState, "topology"> & { topology?: Topology };
  /** The vertices of a patch, for tessellation. */
  patchControlPoints?: number;
  depthStencil?: GPUDepthStencilState;
  multisample?: GPUMultisampleState;
}

export interface Program<P extends Pipelines> {
  readonly device: GPUDevice;
  renderPipeline<N extends keyof P["render"] & string>(
    name: N,
    options?: RenderOptions<P["render"][N]>,
  ): Promise<Pipeline<P["render"][N]>>;
  computePipeline<N extends keyof P["compute"] & string>(
    name: N,
    options?: PipelineOptions<P["compute"][N]>,
  ): Promise<Pipeline<P["compute"][N]>>;
  sampler(state?: SamplerState): Sampler;
  /** A buffer with these bytes. It can also be copied from and to. */
  buffer(data: Bytes, usage: number): GPUBuffer;
  /** A part of the heap with these bytes, or of this size. It throws if the heap is full. */
  allocate(contents: Bytes | number): Allocation;
  /** Submit the work that uses it first. */
  free(allocation: Allocation): void;
  beginRenderPass(
    encoder: GPUCommandEncoder,
    descriptor: GPURenderPassDescriptor,
  ): RenderPass<P["render"][keyof P["render"]]["push"]>;
  beginComputePass(encoder: GPUCommandEncoder): ComputePass<P["compute"][keyof P["compute"]]["push"]>;
  /** Fill each level from the one before it, in every layer. */
  generateMipmaps(encoder: GPUCommandEncoder, texture: GPUTexture): void;
  /** Finish and submit encoders. The promise is kept once their shaders' messages are printed. */
  submit(...encoders: GPUCommandEncoder[]): Promise<void>;
}

export interface Pipeline<T extends Takes> {
  readonly name: string;
  /** Resources by name or by binding number. The result serves any pipeline that has such a set. */
  descriptorSet<S extends keyof T["sets"] & number>(set: S, resources: Partial<T["sets"][S]>): DescriptorSet;
  /** The bytes of a uniform or storage block. What is left out is zero. */
  pack<B extends keyof T["blocks"] & string>(block: B, values: T["blocks"][B]): Uint8Array<ArrayBuffer>;
  /** The format that a texture must have to be this storage image. */
  formatOf(image: string): GPUTextureFormat;
}

export interface DescriptorSet {
  readonly set: number;
}

export interface Pass<Push> {
  setPipeline(pipeline: Omit<Pipeline<Takes>, "descriptorSet" | "pack">): void;
  /** Dynamic offsets are in the order of the bindings. */
  setDescriptorSet(set: number, descriptors: DescriptorSet, dynamicOffsets?: ArrayLike<number>): void;
  /** Some members by name, or bytes from an offset. The others keep their values. */
  pushConstants(values: Push | Bytes, offset?: number): void;
  end(): void;
}

export interface ComputePass<Push> extends Pass<Push> {
  dispatch(x: number, y?: number, z?: number): void;
  dispatchIndirect(buffer: GPUBuffer, offset?: number): void;
}

export interface RenderPass<Push> extends Pass<Push> {
  setVertexBuffer(slot: number, buffer: GPUBuffer, offset?: number, size?: number): void;
  setIndexBuffer(buffer: GPUBuffer, format: GPUIndexFormat, offset?: number, size?: number): void;
  setViewport(
    x: number,
    y: number,
    width: number,
    height: number,
    minDepth?: number,
    maxDepth?: number,
  ): void;
  setScissorRect(x: number, y: number, width: number, height: number): void;
  /** For a shader that writes `gl_ViewportIndex`. They must not overlap. */
  setViewports(viewports: Viewport[]): void;
  /** For a shader that writes `gl_Layer`: the layer that the attachments of this pass are. */
  setLayer(index: number): void;
  /** What shaders read as `gl_ViewIndex`. */
  setView(index: number): void;
  /** For any other command, such as `setBlendConstant`. It is called in its turn, when the pass ends. */
  record(commands: (pass: GPURenderPassEncoder) => void): void;
  draw(vertices: number, instances?: number, firstVertex?: number, firstInstance?: number): void;
  drawIndexed(
    indices: number,
    instances?: number,
    firstIndex?: number,
    baseVertex?: number,
    firstInstance?: number,
  ): void;
  drawIndirect(buffer: GPUBuffer, offset?: number, count?: number, stride?: number): void;
  drawIndexedIndirect(buffer: GPUBuffer, offset?: number, count?: number, stride?: number): void;
  drawMeshTasks(x: number, y?: number, z?: number): void;
  drawMeshTasksIndirect(buffer: GPUBuffer, offset?: number, count?: number, stride?: number): void;
}
