"""What a user's pass can do, with the public names alone."""

import subprocess
import sys

import pytest

from spirvkit import UsageError
from spirvkit.passes import Block, Builder, Dominators, TypeConverter, enums, number, op, origins, root_of
from support.running import run_buffers, run_compute
from support.tools import compile_glsl, opcodes, run_passes, spirv_dis

DIVIDING = """#version 450
layout(binding = 0) buffer Io { uint io[]; };
void main() { for (int i = 0; i < 3; i++) io[i] = 60 / io[i]; }"""


def count_divisions_by_zero(module, context):
    """They give 7, and are counted in a new buffer. No branch names its merge."""
    uint = module.int_type(32, False)
    counts = module.struct_type([uint], "Counts")
    counts.decorate(enums.Decoration.Block)
    counts.decorate(enums.Decoration.Offset, 0, member=0)
    buffer = module.variable(enums.StorageClass.StorageBuffer, counts, "counts")
    buffer.decorate(enums.Decoration.DescriptorSet, 0)
    buffer.decorate(enums.Decoration.Binding, 1)
    for function in module.functions:
        builder = Builder(module, function)
        for block in builder.take_blocks():
            for each in builder.rebuild(block):
                if each.op != op.UDiv:
                    builder.keep(each)
                    continue
                failed, divided, after = Block(), Block(), Block()
                builder.branch_if(
                    builder.compare(op.IEqual, each.operands[1], number(module, uint, 0)), failed, divided
                )
                builder.enter(after)
                builder.enter(failed)
                count = builder.access(buffer, [number(module, uint, 0)])
                builder.store(count, builder.binary(op.IAdd, builder.load(count), number(module, uint, 1)))
                builder.branch(after)
                builder.enter(divided)
                quotient = builder.binary(op.UDiv, *each.operands)
                builder.branch(after)
                builder.block = after
                each.replace_with(builder.phi(uint, {failed: number(module, uint, 7), divided: quotient}))
            builder.finish()


@pytest.mark.parametrize("passes", [[count_divisions_by_zero], ["O", count_divisions_by_zero, "O"]])
def test_a_pass_adds_branches_phis_and_a_buffer(passes):
    spirv = run_passes(compile_glsl(DIVIDING), passes)
    assert run_compute(spirv, [0, 5, 0])[:3] == [7, 12, 7]
    assert run_buffers(spirv, [0, 5, 0])[0, 1][0] == 2


def test_a_pass_asks_the_analyses():
    seen = []

    def look(module, context):
        (function,) = module.functions
        dominators = Dominators(function)
        sources = origins(module.functions, module.variables())
        for block in function.blocks:
            for each in block.body:
                if each.op == op.Store and each.pointer in sources:
                    is_last = dominators.dominates(block, function.blocks[-1])
                    seen.append((sources[each.pointer] == [root_of(each.pointer)], is_last))
        return False

    run_passes(compile_glsl(DIVIDING), [look])
    assert seen == [(True, False)]


def test_a_pass_converts_types():
    def double(module, context):
        module.require(enums.Capability.Float64)
        single = module.float_type(32)
        TypeConverter(
            module, lambda each: module.float_type(64) if each is single else None
        ).convert_everywhere()

    spirv = run_passes(compile_glsl(DIVIDING.replace("60 / io[i]", "uint(float(io[i]))")), [double])
    assert "OpTypeFloat 64" in spirv_dis(spirv)
    assert run_compute(spirv, [2**24 + 1])[0] == 2**24 + 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda each: each.become(op.FDiv, each.operands), r"main.*OpFDiv.*makes u32 from \(u32, u32\)"),
        (lambda each: each.become(op.UDiv, each.operands[:1]), "OpUDiv.* cannot take 1 operands"),
    ],
)
def test_a_wrong_instruction_is_named(change, words):
    def spoil(module, context):
        change(next(each for each in module.functions[0].instructions() if each.op == op.UDiv))

    with pytest.raises(UsageError, match=f"the pass spoil left a broken module.*{words}"):
        run_passes(compile_glsl(DIVIDING), [spoil])


def test_the_command_loads_a_pass(tmp_path):
    (tmp_path / "mine.py").write_text("""from spirvkit.passes import op
def multiply(module, context):
    for each in module.functions[0].instructions():
        if each.op == op.UDiv:
            each.become(op.IMul, each.operands)
def fail(module, context):
    return {}["key"]""")
    for name in ("a.spv", "b.spv"):
        (tmp_path / name).write_bytes(compile_glsl(DIVIDING))

    def run(passes):
        words = [
            "-P",
            "-m",
            "spirvkit",
            "opt",
            "a.spv",
            "b.spv",
            "--out-dir",
            "out",
            "-j2",
            "--passes",
            passes,
        ]
        return subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)

    assert run("O,mine:multiply").returncode == 0
    assert "OpUDiv" not in opcodes((tmp_path / "out" / "b.spv").read_bytes())
    assert "raised KeyError at" in run("mine:fail").stderr
    assert "cannot load the pass mine:absent" in run("mine:absent").stderr


def test_a_python_number_as_an_operand_is_the_mistake_of_the_pass():
    def halve(module, context):
        for each in module.functions[0].instructions():
            if each.op == op.UDiv:
                each.operands[1] = 2

    with pytest.raises(UsageError, match=r"halve left a broken module: OpUDiv.* has the operand 2"):
        run_passes(compile_glsl(DIVIDING), [halve])
