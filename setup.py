"""Compiles the hot modules with mypyc. Without a C compiler, the same source installs interpreted."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

PACKAGE = Path("src", "spirvkit", "_internal")
# What a run does once per instruction. Anything more would lengthen the install for little gain.
HOT = """
    analysis/*.py context.py driver/runner.py driver/steps.py edit/*.py ir/*.py passes/contract.py
    formats/binary/*.py formats/text/assembler.py formats/text/tokens.py formats/wgsl/**/*.py
    spec/effects.py spec/families.py spec/grammar.py spec/strings.py passes/optimize/**/*.py
    check/*.py passes/checks.py passes/legalize/interfaces.py
    passes/legalize/control/detect.py passes/legalize/layout/copied_bytes.py passes/legalize/layout/rules.py
    passes/legalize/numbers/missing.py passes/legalize/numbers/retyping.py
    passes/webgpu/annotations.py passes/webgpu/arithmetic/constant_operands.py check/webgpu/*.py
    passes/webgpu/resources/handles.py passes/webgpu/names.py
    passes/webgpu/unused.py
"""
COLD = """
    __init__.py clspv.py facts.py fast_math.py flip.py flow.py materialize.py memory_operands.py narrow.py
    opencl_debug.py refusal.py reserved.py specialize.py stage_blocks.py stage_copies.py
"""
UNITS = 16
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

    def build_extensions(self):
        """setuptools would compile the many sources of the shared library one at a time."""
        compile_in_turn = self.compiler.compile
        if self.compiler.compiler_type == "unix":
            for each in self.extensions:  # direct calls between modules, and into Python
                each.extra_compile_args = [*each.extra_compile_args, "-fvisibility=hidden", "-fno-plt"]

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


def extensions():
    paths = [path for pattern in HOT.split() for path in PACKAGE.glob(pattern)]
    sources = sorted(str(path) for path in paths if path.name not in COLD.split())
    gc.disable()  # mypyc frees little, and spends much of its time collecting
    # What they import is not checked here, where the optional dependencies are missing.
    arguments = ["--follow-imports=silent", *sources]
    return mypycify(arguments, opt_level="1", debug_level="0", group_name="spirvkit", multi_file=True)


setup(ext_modules=[] if BUILD == "interpreted" else extensions(), cmdclass={"build_ext": AllOrNothing})
