"""Compiles the hot modules with mypyc. Without a C compiler, the same source installs interpreted."""

import os
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

PACKAGE = Path("src", "spirvkit")
# What every run does once per instruction. Anything more would lengthen the install for little gain.
HOT = [
    "analysis/*.py",
    "binary/*.py",
    "context.py",
    "ir/*.py",
    "legalize/control/detect.py",
    "optimize/**/*.py",
    "spec/effects.py",
    "spec/grammar.py",
    "spec/strings.py",
    "text/assembler.py",
    "text/tokens.py",
]
COLD = ["__init__.py", "checker.py", "reflected.py", "reflection.py", "stage_variables.py"]


def extensions():
    wanted = os.environ.get("SPIRVKIT_BUILD")  # "compiled" insists; "interpreted" does not try
    if wanted == "interpreted":
        return []
    sources = sorted(str(path) for pattern in HOT for path in PACKAGE.glob(pattern) if path.name not in COLD)
    # What they import is not checked here, where the optional dependencies are missing.
    arguments = ["--follow-imports=silent", *sources]
    modules = mypycify(arguments, opt_level="2", debug_level="0", group_name="spirvkit")
    for module in modules:
        module.optional = wanted != "compiled"
    return modules


setup(ext_modules=extensions())
