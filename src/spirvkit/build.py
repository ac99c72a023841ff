"""Making modules from nothing. docs/builder.md is the manual.

For example:

    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    main = module.compute("main")
    main.store(data[1], main.load(data[0]) * 2)
    spirv = spirvkit.optimize(module.to_bytes()).data
"""

from spirvkit._internal.tools.building.function import Callee, FunctionBuilder, Label
from spirvkit._internal.tools.building.images import Image, Sampler
from spirvkit._internal.tools.building.module import ModuleBuilder
from spirvkit._internal.tools.building.places import Place
from spirvkit._internal.tools.building.types import (
    Type,
    array,
    boolean,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    matrix,
    pointer,
    struct,
    u8,
    u16,
    u32,
    u64,
    vector,
    void,
)
from spirvkit._internal.tools.building.values import Value

__all__ = [
    "Callee",
    "FunctionBuilder",
    "Image",
    "Label",
    "ModuleBuilder",
    "Place",
    "Sampler",
    "Type",
    "Value",
    "array",
    "boolean",
    "f16",
    "f32",
    "f64",
    "i8",
    "i16",
    "i32",
    "i64",
    "matrix",
    "pointer",
    "struct",
    "u8",
    "u16",
    "u32",
    "u64",
    "vector",
    "void",
]
