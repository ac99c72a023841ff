"""A SPIR-V linker, optimizer and legalizer.

    import spirvkit

    result = spirvkit.optimize(spirvkit.load("shader.spv"), spirvkit.Options(level="Os"))
    spirvkit.save("small.spv", result.data)

The public API is the names here, `spirvkit.build` for making modules, and `spirvkit.passes` for
writing passes. docs/python-api.md is the manual.
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Difference",
    "EntryResult",
    "Error",
    "InternalError",
    "InvalidModuleError",
    "LinkError",
    "Options",
    "Reflection",
    "Report",
    "Result",
    "UnsupportedError",
    "UsageError",
    "Verification",
    "Verifier",
    "VerifyError",
    "assemble",
    "disassemble",
    "layout_entries",
    "link",
    "link_split",
    "load",
    "optimize",
    "optimize_many",
    "optimize_pipeline",
    "read_reports",
    "reflect",
    "save",
    "trace",
    "verify",
]

if TYPE_CHECKING:
    from spirvkit.api import (
        Difference,
        EntryResult,
        Error,
        InternalError,
        InvalidModuleError,
        LinkError,
        Options,
        Reflection,
        Report,
        Result,
        UnsupportedError,
        UsageError,
        Verification,
        Verifier,
        VerifyError,
        assemble,
        disassemble,
        layout_entries,
        link,
        link_split,
        load,
        optimize,
        optimize_many,
        optimize_pipeline,
        read_reports,
        reflect,
        save,
        trace,
        verify,
    )
else:
    from spirvkit import link, optimize, verify  # the packages must not take these names later

    del link, optimize, verify

    def __getattr__(name):
        """The API loads on first use, which the command line never pays for."""
        if name not in __all__:
            raise AttributeError(f"module 'spirvkit' has no attribute {name!r}")
        import spirvkit.api

        return getattr(spirvkit.api, name)

    def __dir__():
        return [*__all__, "__version__"]
