"""Modules from between two passes, for the observers that blame a pass."""

from spirvkit._internal.base.errors import Error
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.passes.legalize.interfaces import complete_interfaces
from spirvkit._internal.report.report import Report


def completed(step: bytes, options: Options) -> bytes:
    """Passes leave the interface lists for the end."""
    try:
        module = read(step)
    except Error:
        return step
    return write(module) if complete_interfaces(module, Context(options, Report())) else step
