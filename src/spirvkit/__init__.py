"""A SPIR-V linker, optimizer and legalizer.

    import spirvkit

    result = spirvkit.optimize(spirvkit.load("shader.spv"), spirvkit.Options(level="Os"))
    spirvkit.save("small.spv", result.data)

The public API is the names here, `spirvkit.build` for making modules, and `spirvkit.passes` for
writing passes. docs/python-api.md is the manual.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing `typing` would slow the start of every command
if TYPE_CHECKING:
    from spirvkit._internal.api import *  # noqa: F403
else:
    del TYPE_CHECKING

    def __getattr__(name):
        """The API loads on first use, so the command line never pays for it."""
        from spirvkit._internal import api

        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'spirvkit' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__():
        return [*__getattr__("__all__"), "__version__"]
