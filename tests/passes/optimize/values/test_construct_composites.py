import pytest

from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.passes.optimize.values.construct_composites import construct_composites_in
from support.running import run_compute
from support.snippets import compute
from support.tools import opcodes, run_passes

DECLARATIONS = """%n = OpSpecConstant %uint 2
    %array = OpTypeArray %uint %u2
    %sized_later = OpTypeArray %uint %n
    %struct = OpTypeStruct %uint %uint
    %mat2 = OpTypeMatrix %vec2 2"""


def constructed(code, declarations=DECLARATIONS):
    return run_passes(compute(code, declarations=declarations), ["construct-composites"])


def store_both(value):
    return "\n".join(f"%e{n} = OpCompositeExtract %uint {value} {n}\nOpStore %slot{n} %e{n}" for n in (0, 1))


@pytest.mark.parametrize("kind", ["%uvec2", "%array", "%struct"])
def test_a_full_chain_becomes_one_construct_and_the_last_insert_wins(kind):
    spirv = constructed(f"""%w = OpUndef {kind}
        %x = OpCompositeInsert {kind} %a %w 1
        %y = OpCompositeInsert {kind} %b %x 0
        %z = OpCompositeInsert {kind} %c %y 0
        {store_both("%z")}""")
    assert (opcodes(spirv)["OpCompositeInsert"], opcodes(spirv)["OpCompositeConstruct"]) == (0, 1)
    assert run_compute(spirv, [1, 2, 3])[:2] == [3, 1]


def test_a_matrix():
    spirv = constructed("""%w = OpUndef %mat2
        %column = OpCompositeConstruct %vec2 %f1 %f2
        %x = OpCompositeInsert %mat2 %column %w 0
        %y = OpCompositeInsert %mat2 %column %x 1""")
    assert opcodes(spirv)["OpCompositeInsert"] == 0


@pytest.mark.parametrize(("kind", "second_slot"), [("%array", 0), ("%sized_later", 1)])
def test_chains_that_may_leave_a_slot_stay(kind, second_slot):
    spirv = constructed(f"""%w = OpUndef {kind}
        %x = OpCompositeInsert {kind} %a %w 0
        %y = OpCompositeInsert {kind} %b %x {second_slot}""")
    assert opcodes(spirv)["OpCompositeInsert"] == 2


def test_an_insert_into_part_of_a_slot_does_not_fill_it():
    spirv = constructed("""%w = OpUndef %mat2
        %x = OpCompositeInsert %mat2 %f1 %w 0 0
        %y = OpCompositeInsert %mat2 %f2 %x 1 0""")
    assert opcodes(spirv)["OpCompositeInsert"] == 2


def test_a_link_that_is_used_elsewhere_keeps_its_value():
    spirv = constructed(f"""%w = OpCompositeConstruct %uvec2 %c %c
        %x = OpCompositeInsert %uvec2 %a %w 0
        %y = OpCompositeInsert %uvec2 %b %x 1
        %sum = OpIAdd %uvec2 %x %y
        {store_both("%sum")}""")
    assert run_compute(spirv, [1, 20, 300])[:2] == [2, 320]


def test_a_construct_never_passes_the_word_limit():
    count = 65_533  # one more than an instruction can hold
    chain = "\n".join(f"%l{n + 1} = OpCompositeInsert %long %a %l{n} {n}" for n in range(count))
    declarations = f"%count = OpConstant %uint {count}\n%long = OpTypeArray %uint %count\n%l0 = OpUndef %long"
    module = read(compute(chain, declarations=declarations))
    assert not construct_composites_in(module, module.functions[0])
