"""Compiles the hot modules with mypyc. Without a C compiler, the same source installs interpreted."""

import gc
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

PACKAGE = Path("src", "spirvkit", "_internal")
# What a run goes through. The commands, the linker, the verifier and the tools spend their time in these.
COMPILED = """
    analysis check context.py edit formats ir passes spec
    driver/inputs.py driver/plan.py driver/runner.py driver/steps.py driver/writing.py"""
INTERPRETED = {
    "Only the tests read it.": "check/facts.py",
    "It is data, which loads faster as bytecode.": "spec/enums.py spec/op.py spec/tables.py",
    "It does little for each instruction, or serves a command that is in no hurry.": """
        formats/host formats/text/declarations.py formats/text/disassembler.py formats/text/embedding.py
        formats/text/listing.py formats/text/loading.py formats/text/mistakes.py formats/text/names.py
        passes/own_passes.py passes/webgpu/original.py""",
    "Few modules need it, and compiling it would lengthen every install.": """
        check/ir passes/across_stages passes/legalize/aborts passes/legalize/bounds passes/legalize/generic
        passes/legalize/pointers passes/webgpu/stages""",
}
# Nor is what imports this compiled: it spends its time in the kit's operators, which are made at run time.
KIT = "from spirvkit._internal.emit"
# What `typing` is imported for in most modules. base/hints.py has these for less.
ANNOTATIONS = re.compile(r"^from typing (import( (TYPE_CHECKING|Any|Final),?)+)$", re.MULTILINE)
UNITS = 16
BUILD = os.environ.get("SPIRVKIT_BUILD")  # "compiled" insists, and "interpreted" does not try
IS_OPTIMIZED = os.environ.get("SPIRVKIT_LTO") == "1"  # for wheels, since it doubles the time to build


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

    def build_extensions(self):
        """setuptools would compile the many sources of the shared library one at a time."""
        compile_in_turn = self.compiler.compile
        if self.compiler.compiler_type == "unix":
            for each in self.extensions:  # direct calls between modules, and into Python
                each.extra_compile_args = [*each.extra_compile_args, "-fvisibility=hidden", "-fno-plt"]
                if IS_OPTIMIZED:
                    each.extra_compile_args.append("-flto")
                    each.extra_link_args = ["-flto=auto"]

        def compile_at_once(sources, **options):
            generated = [each for each in sources if Path(each).name.startswith("__native_")]
            # The first call may set the compiler up, so it runs alone.
            objects = compile_in_turn([each for each in sources if each not in generated], **options)
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                for each in pool.map(lambda unit: compile_in_turn([unit], **options), units_of(generated)):
                    objects += each
            return objects

        self.compiler.compile = compile_at_once
        super().build_extensions()


def units_of(sources):
    """A few files that include them all, so that their large header is read only a few times."""
    for number in range(min(UNITS, len(sources))):
        unit = Path(sources[0]).with_name(f"unit{number}.c")
        unit.write_text("".join(f'#include "{Path(each).name}"\n' for each in sources[number::UNITS]))
        yield str(unit)


def sources_in(places):
    paths = [PACKAGE / each for each in places.split()]
    return {source for path in paths for source in ([path] if path.is_file() else path.rglob("*.py"))}


def shadows_of(sources):
    """Arguments that have mypy read a copy of each source, with that one line changed."""
    for source in sources:
        text = Path(source).read_text("utf-8")
        shadow = Path("build", "shadows", source)
        shadow.parent.mkdir(parents=True, exist_ok=True)
        shadow.write_text(ANNOTATIONS.sub(r"from spirvkit._internal.base.hints \1", text), "utf-8")
        yield from ("--shadow-file", source, str(shadow))


def extensions():
    chosen = sources_in(COMPILED) - sources_in(" ".join(INTERPRETED.values()))
    chosen = [path for path in chosen if path.name != "__init__.py" and KIT not in path.read_text("utf-8")]
    sources = sorted(map(str, chosen))
    gc.disable()  # mypyc frees little, and spends much of its time collecting
    # What they import is not checked here, where the optional dependencies are missing.
    arguments = ["--follow-imports=silent", *shadows_of(sources), *sources]
    level = "2" if IS_OPTIMIZED else "1"
    return mypycify(arguments, opt_level=level, debug_level="0", group_name="spirvkit", multi_file=True)


# An installer runs this file twice for its metadata alone, and mypyc takes a while.
is_compiled = BUILD != "interpreted" and {"egg_info", "dist_info", "sdist"}.isdisjoint(sys.argv)
setup(ext_modules=extensions() if is_compiled else [], cmdclass={"build_ext": AllOrNothing})
