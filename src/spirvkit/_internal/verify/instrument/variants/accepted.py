"""For each difference that `--allow` accepts, an edit that disturbs just what may differ."""

from collections.abc import Callable
from functools import partial

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, Dim, ExecutionMode
from spirvkit._internal.verify.instrument.junk import Junk
from spirvkit._internal.verify.instrument.variants.arithmetic import loosen_arithmetic
from spirvkit._internal.verify.instrument.wrapping.as_compute import PIPELINE_MODES

_NEEDED_MODES = (
    *PIPELINE_MODES,
    *(ExecutionMode.LocalSize, ExecutionMode.LocalSizeId),
    *(ExecutionMode.OriginUpperLeft, ExecutionMode.DepthReplacing),
)


def _spoil_results(is_chosen: Callable[[Instruction], bool], module: Module, junk: Junk, _: Junk) -> bool:
    code = (each for function in module.functions for block in function.blocks for each in block.body)
    chosen = {each for each in code if junk.suits(each.type) and is_chosen(each)}
    return rewrite(module, chosen, lambda builder, old: junk.value(builder, old.type))


def _loads(builtins: tuple[int, ...], load: Instruction) -> bool:
    return load.op == op.Load and root_of(load.pointer).decoration_value(Decoration.BuiltIn) in builtins


def _samples(kind: int, sample: Instruction) -> bool:
    return sample.op in images.SAMPLES and types.scalar_of(sample.type).op == kind


def _uses_texel_buffer(use: Instruction) -> bool:
    return use.op in images.USES and images.image_type_of(use.operand.type).dim == Dim.Buffer


def _drop_modes(module: Module, junk: Junk, noise: Junk) -> bool:
    main = module.entry_points[0].function
    main.execution_modes = tuple(each for each in main.execution_modes if each.kind in _NEEDED_MODES)
    loosen_arithmetic(module, junk, noise)
    return True


_RESULTS: dict[str, Callable[[Instruction], bool]] = {
    "array-length-rounded": lambda each: each.op == op.ArrayLength or _uses_texel_buffer(each),
    "integer-sampling": partial(_samples, op.TypeInt),
    "level-query": lambda each: each.op == op.ImageQueryLod,
    "point-coord": partial(_loads, (BuiltIn.PointCoord,)),
    "sample-position": partial(_loads, (BuiltIn.SamplePosition, BuiltIn.FragCoord)),
    "texel-buffer": _uses_texel_buffer,
    "unfilterable": partial(_samples, op.TypeFloat),
}
DISTURBANCES: dict[str, Callable[[Module, Junk, Junk], bool]] = {
    **{code: partial(_spoil_results, is_chosen) for code, is_chosen in _RESULTS.items()},
    "execution-mode-dropped": _drop_modes,
}
