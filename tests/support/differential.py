"""Run random programs before and after the optimizer, with and without debug information."""

import contextlib
import itertools
import random
import struct

from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.spec import effects, enums, op
from support import random_programs
from support.checking import CheckingChanges
from support.running import run_compute
from support.tools import compile_glsl, spirv_opt, validate
from support.wgsl import assert_leaves

# glslang keeps every variable in memory. spirv-opt supplies the phis and shapes that other compilers emit.
_RESHAPINGS = (
    (),
    (),
    (),
    ("--ssa-rewrite",),
    ("--merge-return", "--ssa-rewrite", "--merge-blocks"),
    ("--convert-local-access-chains", "--ssa-rewrite", "--simplify-instructions", "--merge-blocks"),
)


def assert_optimizer_agrees(seeds, source=None):
    """`source` stands in for the shader of the seeds while a failure is being reduced."""
    described, env = compiled(seeds, source)
    plain = runs.optimize(described, Options(level="O0", strip_debug=True, strip_nonsemantic=True)).data
    expected = answer(described, seeds)
    known_good = set()
    for level in ("O", "Os"):
        optimized = _optimized(plain, level)
        if optimized not in known_good:
            validate(optimized, env)
            found = answer(optimized, seeds)
            assert found == expected, f"-{level} changes the answer of {_culprits(seeds, found, expected)}"
            known_good.add(optimized)
        with_debug = _optimized(described, level)
        validate(with_debug, env)
        same = real_instructions(with_debug) == real_instructions(optimized)
        assert same, f"debug information changes the code under -{level}"


def assert_wgsl_agrees(seeds):
    spirv, _ = compiled(seeds)
    words, uniforms = random_programs.input_words(seeds), {1: random_programs.UNIFORM_BYTES}
    assert_leaves(
        spirv, words, answer(spirv, seeds), random.Random(seeds[0]).choice(["O0", "O", "Os"]), uniforms
    )


def answer(spirv, seeds):
    return run_compute(spirv, random_programs.input_words(seeds), buffers={1: random_programs.UNIFORM_BYTES})


def compiled(seeds, source=None):
    """The shader with debug information, and the environment that it is for."""
    chance = random.Random(seeds[0])
    env = chance.choice(["vulkan1.1", "vulkan1.3"])
    flag = chance.choice(["-gV", "-gV", "-g"])
    reshaping = chance.choice(_RESHAPINGS)
    spirv = compile_glsl.__wrapped__(source or random_programs.shader(seeds), env=env, flags=(flag,))
    return _forbid_some_inlining(_reshaped(spirv, reshaping, env), chance), env


def _reshaped(spirv, flags, env):
    """The shader stays as it is where spirv-opt would break it."""
    with contextlib.suppress(AssertionError):
        if flags:
            reshaped = spirv_opt(spirv, *flags)
            validate(reshaped, env)
            return reshaped
    return spirv


def _forbid_some_inlining(spirv, chance):
    words = list(struct.unpack(f"{len(spirv) // 4}I", spirv))
    share = chance.choice([0, 0.2, 0.6])
    position = 5
    while position < len(words):
        if words[position] & 0xFFFF == op.Function and chance.random() < share:
            words[position + 3] = enums.FunctionControl.DontInline
        position += words[position] >> 16
    return struct.pack(f"{len(words)}I", *words)


def _optimized(spirv, level):
    return runs.optimize(spirv, Options(level=level), CheckingChanges()).data


def _culprits(seeds, found, expected):
    each = random_programs.words_each(seeds)
    places = [n % each - random_programs.INPUTS for n, word in enumerate(found) if word != expected[n]]
    return sorted({seeds[place // random_programs.SLOTS] for place in places})


def real_instructions(spirv):
    """The code of a module without its debug information, in a form that does not depend on ids."""
    module = read(spirv)
    code = []
    for function in module.functions:
        code += [function, *function.parameters, *function.blocks]
        code += [each for each in function.instructions() if not effects.is_debug(each.op)]
    numbers = {instruction: number for number, instruction in enumerate(code)}

    unused = itertools.count(len(code))  # not the size of `numbers`: names keep equal structs apart

    def name(value):
        if value not in numbers:
            numbers[value] = next(unused) if value.op in (op.Variable, op.Nop) else describe(value)
        return numbers[value]

    def describe(value):
        return value.op, name(value.type), value.literals, *map(name, value.operands)

    edges = [
        (name(target), [name(block.phi_inputs[phi]) for phi in target.phis])
        for function in module.functions
        for block in function.blocks
        for target in block.targets
    ]
    return [describe(instruction) for instruction in code], edges
