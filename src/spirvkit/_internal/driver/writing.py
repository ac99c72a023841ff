"""A finished module as its target reads it."""

from spirvkit._internal.base.errors import Error, our_fault
from spirvkit._internal.context import Context
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.module import Module


def written(module: Module, context: Context) -> bytes:
    try:
        if context.target.is_text:
            from spirvkit._internal.formats.wgsl.emit import emit_wgsl
            from spirvkit._internal.passes.webgpu.host import language_features

            return emit_wgsl(module, context, language_features(module, context.target))
        if context.options.canonicalize_ids:
            from spirvkit._internal.formats.binary.canonical import write_canonical

            return write_canonical(module)
        return write(module)
    except (Error, MemoryError):
        raise
    except Exception as fault:
        raise our_fault("writing", fault) from fault
