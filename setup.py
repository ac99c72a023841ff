"""Compiles the hot modules with mypyc. Without a C compiler, the same source installs interpreted."""

import os
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

PACKAGE = Path("src", "spirvkit")
# What runs once per instruction. The rest gains nothing, and tables load faster as bytecode.
COMPILED = ["ir", "binary", "text", "analysis", "optimize", "link", "legalize"]
COMPILED_FILES = ["context.py", "spec/effects.py", "spec/grammar.py", "spec/strings.py"]


def extensions():
    if os.environ.get("SPIRVKIT_INTERPRETED"):
        return []
    sources = [path for folder in COMPILED for path in sorted((PACKAGE / folder).rglob("[!_]*.py"))]
    sources += [PACKAGE / name for name in COMPILED_FILES]
    modules = mypycify([str(path) for path in sources], opt_level="2", debug_level="0", group_name="spirvkit")
    for module in modules:
        module.optional = True
    return modules


setup(ext_modules=extensions())
