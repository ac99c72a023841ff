"""Generic pointers, in the form of rust-gpu's early dumps."""

import pytest

import spirvkit
from spirvkit import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.passes.legalize.generic.infer import infer_storage_classes
from spirvkit.build import ModuleBuilder, array, pointer, u32
from support.running import run_compute
from support.snippets import compute
from support.tools import run_passes, spirv_dis, validate

TYPES = """
    %any = OpTypePointer Generic %uint
    %Pair = OpTypeStruct %uint %any
    %any_pair = OpTypePointer Generic %Pair
    %any_any = OpTypePointer Generic %any
    %nothing = OpUndef %Pair
    %shared = OpVariable %any Workgroup
    %passes = OpTypeFunction %any %any_pair
    %changes = OpTypeFunction %void %any %uint"""
FUNCTIONS = """
    %add = OpFunction %void None %changes
    %to = OpFunctionParameter %any
    %more = OpFunctionParameter %uint
    %add_entry = OpLabel
    %old = OpLoad %uint %to
    %new = OpIAdd %uint %old %more
    OpStore %to %new
    OpReturn
    OpFunctionEnd
    %apply = OpFunction %any None %passes
    %pair = OpFunctionParameter %any_pair
    %apply_entry = OpLabel
    %field = OpAccessChain %any_any %pair %u1
    %target = OpLoad %any %field
    %whole = OpLoad %Pair %pair
    %amount = OpCompositeExtract %uint %whole 0
    %added = OpFunctionCall %void %add %target %amount
    OpReturnValue %target
    OpFunctionEnd"""
VARIABLES = """%local = OpVariable %any Function
    %first = OpVariable %any_pair Function
    %second = OpVariable %any_pair Function"""


def dump(code, **parts):
    return compute(code, **{"declarations": TYPES, "functions": FUNCTIONS, "variables": VARIABLES, **parts})


@pytest.mark.parametrize("level", ["O0", "O", "Os"])
def test_classes_follow_pointers_through_structs_calls_and_results(level):
    source = dump("""
        OpStore %local %a
        OpStore %shared %b
        %half = OpCompositeInsert %Pair %u3 %nothing 0
        %one = OpCompositeInsert %Pair %local %half 1
        %two = OpCompositeConstruct %Pair %u5 %shared
        OpStore %first %one
        OpStore %second %two
        %p = OpFunctionCall %any %apply %first
        %q = OpFunctionCall %any %apply %second
        %x = OpLoad %uint %p
        %y = OpLoad %uint %q
        OpStore %slot0 %x
        %cast = OpPtrCastToGeneric %any %slot1
        %done = OpFunctionCall %void %add %cast %y""")
    spirv = spirvkit.optimize(source, spirvkit.Options(level=level)).data
    validate(spirv)
    assert run_compute(spirv, [10, 100])[:2] == [13, 205]


def test_a_function_is_copied_once_for_each_class():
    calls = [f"%r{n} = OpFunctionCall %void %add %{to} %a" for n, to in enumerate(["local", "shared"] * 2)]
    module = read(dump("\n".join(calls), variables="%local = OpVariable %any Function"))
    assert infer_storage_classes(module, Context(spirvkit.Options(), spirvkit.Report()))
    validate(write(module))
    assert len(module.functions) == 3


def test_a_conflict_names_both_places():
    source = dump(
        "%either = OpSelect %any %true %local %shared", debug='OpName %local "mine"\nOpName %shared "ours"'
    )
    with pytest.raises(UnsupportedError, match=r"Function memory \(.*mine.*Workgroup memory \(.*ours"):
        spirvkit.optimize(source)


def test_a_library_gets_its_classes_in_the_last_link():
    library, program = ModuleBuilder(), ModuleBuilder()
    bump = library.function("bump", [pointer(u32)], export=True)
    bump.store(bump.parameters[0], bump.load(bump.parameters[0]) + 1)
    io = program.storage_buffer(array(u32), binding=0)
    program.compute("main").call(program.import_function("bump", [pointer(u32)]), io[1])
    with pytest.raises(UnsupportedError, match="last link"):
        spirvkit.optimize(library.to_bytes())
    linked = spirvkit.link(
        [program.to_bytes(), spirvkit.link([library.to_bytes()], create_library=True).data]
    ).data
    validate(linked)
    assert run_compute(linked, [5, 5])[:2] == [5, 6]


@pytest.mark.parametrize("use", ["", "%low = OpUConvert %uint %inner_wide\nOpStore %inner_at %low"])
def test_a_deferred_error_goes_with_an_unused_parameter(use):
    def function(name, body):
        return f"""%{name} = OpFunction %void None %takes
            %{name}_wide = OpFunctionParameter %huge
            %{name}_entry = OpLabel
            %{name}_at = OpAccessChain %to_word %io %u0 %u1
            OpStore %{name}_at %u7
            {body}
            OpReturn
            OpFunctionEnd\n"""

    source = compute(
        "%r = OpFunctionCall %void %outer %unknown",
        header='OpExtension "SPV_KHR_non_semantic_info"\n%rust = OpExtInstImport "NonSemantic.Rust"',
        decorations='OpDecorateString %huge UserTypeGOOGLE "Zu128 is unsupported"',
        declarations="%huge = OpTypeInt 128 0\n%unknown = OpUndef %huge\n%takes = OpTypeFunction %void %huge",
        functions=function("outer", "%s = OpFunctionCall %void %inner %outer_wide") + function("inner", use),
    )
    source = spirv_dis(source).replace("NonSemantic.Rust", "Rust.rustc_codegen_spirv.0_9_0.0")
    if use:
        with pytest.raises(UnsupportedError, match="u128 is unsupported"):
            spirvkit.optimize(source)
    else:
        assert run_compute(run_passes(source, level="O0", env="vulkan1.3"))[1] == 7
