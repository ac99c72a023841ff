"""Fixing specialization constants at their defaults where a target has no place for them."""

from __future__ import annotations

from spirvkit._internal.analysis.spec_defaults import default_value
from spirvkit._internal.context import Context
from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


class Freezer:
    """Warns once of each id. The module must be resolved afterwards."""

    def __init__(self, module: Module, context: Context) -> None:
        self._module = module
        self._context = context
        self._seen: set[Instruction] = set()
        self._reported: set[int] = set()

    def freeze(self, root: Instruction, purpose: str) -> None:
        """Replace a value with a constant, and likewise the specialization constants that it depends on."""
        if not effects.is_spec_constant(root.op) or root.replacement is not None:
            return
        root.replace_with(self._constant(root))
        pending = [root]
        while pending:
            value = pending.pop()
            if value in self._seen or not effects.is_spec_constant(value.op):
                continue
            self._seen.add(value)
            pending += value.operands
            if not value.operands:
                value.replace_with(self._constant(value))
                self._report(value, purpose)

    def _constant(self, value: Instruction) -> Instruction:
        if value.op == op.SpecConstantComposite:
            return self._module.composite(value.type, [self._constant(each) for each in value.operands])
        if effects.is_constant(value.op) and not types.is_scalar(value.type):
            return value
        return self._module.constant(value.type, default_value(value))

    def _report(self, constant: Instruction, purpose: str) -> None:
        spec_id = constant.decoration_value(enums.Decoration.SpecId)
        if spec_id is None or spec_id in self._reported:
            return
        self._reported.add(spec_id)
        options = self._context.options
        is_webgpu = options.target_env == "webgpu"
        cause = f"WebGPU has no override {purpose}" if is_webgpu else f"the target has no constant {purpose}"
        if options.preserve_spec_constants:
            raise UnsupportedError(
                diagnose("override", constant, cause, "leave out --preserve-spec-constants")
            )
        name = f" ({constant.name})" if constant.name else ""
        self._context.report.warn(
            Diagnostic(
                "spec-constant-frozen",
                f"specialization constant {spec_id}{name} is frozen, since {cause}",
                f"choose its value with --set-spec-const {spec_id}=VALUE",
            )
        )
