// What the library is told of each pipeline. These are fields of the report, which docs/report.md explains.

export interface PipelinePlan {
  name: string;
  modules: ModulePlan[];
}

export interface ModulePlan {
  code: string;
  wgsl: { entry_points: EntryPoint[]; overrides: { id: number }[] };
  bindings: Binding[];
  webgpu: Setup;
  aborts: AbortTable | null;
  printf: { sites: Site[] } | null;
}

export interface EntryPoint {
  name: string;
  stage: "vertex" | "fragment" | "compute";
  wgsl_name: string;
}

export interface Setup {
  requiredFeatures: GPUFeatureName[];
  requiredLimits: Record<string, number>;
  wgslLanguageFeatures: string[];
  bindGroupLayouts: { entries: GPUBindGroupLayoutEntry[] }[];
  immediateSize: number;
  hostValues: HostValue[];
  heapBuffers: HeapBuffer[];
  samplings: Sampling[];
  colorOutputs: Record<string, number[]>;
  sampleCount: number | null;
  subgroupSize: number | null;
  points: PointPlan | null;
  stages: StagePlan | null;
  original: Original;
}

export interface FetchPlan {
  buffers: number;
  formats: Record<string, number>;
  stepModes: Record<GPUVertexStepMode, number>;
}

export interface PointPlan extends FetchPlan {
  verticesPerPoint: number;
  primitive: GPUPrimitiveState;
  attributes: Record<string, number[]>;
}

export interface StagePlan {
  steps: { module: number; entryPoint: string; bindings: number[][]; commandOffset: number | null }[];
  bindings: number[][];
  drawOffset: number;
  drawStride: number;
  primitive: GPUPrimitiveState;
  topologies: Record<string, number>;
  vertices: (FetchPlan & { locations: number[] }) | null;
  hasQuads: boolean;
  hasLayers: boolean;
  hasViewports: boolean;
}

/** The shader as a Vulkan host knows it. */
export interface Original {
  sha256: string | null;
  descriptors: Descriptor[];
  pushConstants: DataType | null;
  constants: Constant[];
}

export interface Descriptor {
  set: number;
  binding: number;
  names: string[];
  kind: string;
  count: number | null;
  type: DataType | null;
}

export interface Constant {
  id: number;
  name: string;
  kind: string;
  bits: number | null;
  value: number | boolean;
}

export interface DataType {
  kind: string;
  name: string;
  size?: number;
  bits?: number;
  element?: DataType;
  count?: number;
  stride?: number;
  row_major?: boolean;
  members?: { name: string; offset: number; type: DataType }[];
}

export interface Binding {
  group: number;
  binding: number;
  source: { kind: string; set: number; binding: number; element: number };
  emulates?: { kind: string; format?: GPUTextureFormat; texel_size?: number; header_size?: number };
}

/** A descriptor that lives in the heap, and where the table has its offset and its size. */
export interface HeapBuffer {
  set: number;
  binding: number;
  element: number;
  offset: number;
}

export interface HostValue {
  name: string;
  type: "u32" | "i32" | "f32";
  group: number;
  binding: number;
  offset: number;
}

/** What a shader takes for granted where a sampler reads a texture. Each is a set, a binding and an element. */
export interface Sampling {
  sampler: number[];
  texture: number[];
  axes: number;
  lodBias: number | null;
  border: string | null;
  borderTexel: (number | null)[];
  filter: GPUFilterMode | null;
  mipmapFilter: GPUFilterMode | null;
  row: number | null;
  filtersInCode: boolean;
  compares: boolean;
  isDepth: boolean;
  isFlat: boolean;
}

export interface AbortTable {
  set: number;
  binding: number;
  size: number;
  sites: Site[];
}

export interface Site {
  id: number;
  format: string;
  arguments: { lanes: number; bits: number }[];
}
