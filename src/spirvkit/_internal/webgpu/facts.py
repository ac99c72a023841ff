"""What the rewrites for WebGPU require and provide."""

from typing import Final

from spirvkit._internal.contract import Fact

ONLY_SEMANTICS: Final = Fact("there are no non-semantic instructions")
DIRECT_RESOURCES: Final = Fact("each use of a global names its variable")
NOTHING_UNUSED: Final = Fact("all code and resources are used")
EXPRESSIBLE: Final = Fact("WebGPU has the stages and instructions, or a rewrite for them")
FIXED_SIZES: Final = Fact("specialization constants are overrides, and only sizes are expressions of them")
NO_COPIES: Final = Fact("memory is only loaded and stored")
ONLY_KILL: Final = Fact("every discard is an OpKill")
SINGLE_RESOURCES: Final = Fact("there are no arrays of resources")
SEPARATE_SAMPLERS: Final = Fact("there are no combined image-samplers")
DEPTH_TYPES: Final = Fact("textures and samplers say whether they compare depth")
TYPED_STORAGE_IMAGES: Final = Fact("storage images have a format and an access mode")
WEBGPU_SHAPES: Final = Fact("WebGPU has the shape of every image")
WEBGPU_IMAGE_OPERATIONS: Final = Fact("image instructions have the operands of WGSL's texture functions")
NO_PUSH_CONSTANTS: Final = Fact("there are no push constants")
BUFFER_ACCESS: Final = Fact("storage buffers are read-only or read-write")
SINGLE_VIEWS: Final = Fact("no two variables of an entry point are the same written memory")
PLAIN_MEMORY: Final = Fact("barriers, atomics and accesses are those of WGSL")
INTEGER_ATOMICS: Final = Fact("all atomics are on integers")
NO_STAGE_BLOCKS: Final = Fact("inputs and outputs are not in blocks")
NATIVE_BUILT_INS: Final = Fact("WebGPU has every built-in variable")
SINGLE_LOCATIONS: Final = Fact("each location is one scalar or vector")
NO_LOOP_EXIT_FROM_SWITCH: Final = Fact("no branch leaves both a switch and a loop")
SAFE_CONSTANTS: Final = Fact("WGSL can evaluate every constant expression")
PLAIN_ANNOTATIONS: Final = Fact("WebGPU has every decoration and execution mode")
WEBGPU_TYPES: Final = Fact("WebGPU has every type")
BINDING_MAP: Final = Fact("the bindings are final, and in the report")
