"""Compiles the hot modules with mypyc. Without a C compiler, the same source installs interpreted."""

import os
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

PACKAGE = Path("src", "spirvkit", "_internal")
# What every run does once per instruction. Anything more would lengthen the install for little gain.
HOT = [
    "analysis/*.py",
    "binary/*.py",
    "context.py",
    "contract.py",
    "edit/*.py",
    "ir/*.py",
    "legalize/control/detect.py",
    "optimize/**/*.py",
    "spec/effects.py",
    "spec/grammar.py",
    "spec/strings.py",
    "text/assembler.py",
    "text/tokens.py",
]
COLD = ["__init__.py", "flow.py", "clspv.py", "materialize.py", "stage_copies.py", "stage_variables.py"]
BUILD = os.environ.get("SPIRVKIT_BUILD")  # "compiled" insists, and "interpreted" does not try


class AllOrNothing(build_ext):
    """Each compiled module is a stub for one shared library, so none may be left if that fails."""

    def run(self):
        self.parallel = True
        try:
            super().run()
        except (CCompilerError, ExecError, PlatformError) as error:
            if BUILD == "compiled":
                raise
            self.warn(f"spirvkit will run interpreted: {error}")
            for output in self.get_outputs():
                Path(output).unlink(missing_ok=True)
            self.extensions = []


def extensions():
    sources = sorted(str(path) for pattern in HOT for path in PACKAGE.glob(pattern) if path.name not in COLD)
    # What they import is not checked here, where the optional dependencies are missing.
    arguments = ["--follow-imports=silent", *sources]
    return mypycify(arguments, opt_level="2", debug_level="0", group_name="spirvkit")


setup(ext_modules=[] if BUILD == "interpreted" else extensions(), cmdclass={"build_ext": AllOrNothing})
