"""Fixing specialization constants at their defaults where a target has no place for them."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.spec_defaults import default_value
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


class Freezer:
    """The module must be resolved afterwards."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._seen: dict[str, set[Instruction]] = {}  # for each purpose
        self._purposes: dict[Instruction, list[str]] = {}  # of each constant that is frozen

    def freeze(self, root: Instruction, purpose: str) -> None:
        """Replace a value with a constant, and likewise the specialization constants that it depends on."""
        if not effects.is_spec_constant(root.op):
            return
        root.replace_with(self._constant(root))
        seen = self._seen.setdefault(purpose, set())
        pending = [root]
        while pending:
            value = pending.pop()
            if value in seen or not effects.is_spec_constant(value.op):
                continue
            seen.add(value)
            pending += value.operands
            if not value.operands:
                value.replace_with(self._constant(value))
                self._purposes.setdefault(value, []).append(purpose)

    def _constant(self, value: Instruction) -> Instruction:
        if value.op == op.SpecConstantComposite:
            return self._module.composite(value.type, [self._constant(each) for each in value.operands])
        if effects.is_constant(value.op) and not types.is_scalar(value.type):
            return value
        return self._module.constant(value.type, default_value(value))

    def report(self, context: Context, remark: Callable[[Instruction, list[str]], str] | None = None) -> None:
        """One diagnostic for each id, with all its purposes and what `remark` adds about them.

        WebGPU rejects an id that the shader lacks, while Vulkan ignores the host's value in silence.
        """
        has_overrides = context.target.has_overrides
        lacker = "WebGPU has no override" if has_overrides else "the target has no constant"
        reported: set[int] = set()
        for constant, purposes in self._purposes.items():
            spec_id = constant.decoration_value(enums.Decoration.SpecId)
            if spec_id is None or spec_id in reported:
                continue
            reported.add(spec_id)
            cause = f"{lacker} {' or '.join(purposes)}"
            if context.options.preserve_spec_constants:
                raise UnsupportedError(
                    diagnose("override", constant, cause, "leave out --preserve-spec-constants")
                )
            name = f" ({constant.name})" if constant.name else ""
            message = f"specialization constant {spec_id}{name} is frozen, since {cause}"
            message += remark(constant, purposes) if remark else ""
            is_chosen = spec_id in context.options.spec_constants
            advice = None if is_chosen else f"choose its value with --set-spec-const {spec_id}=VALUE"
            tell = context.report.warn if has_overrides or is_chosen else context.differs
            tell(Diagnostic("spec-constant-frozen", message, advice))
