import functools

import pytest

import spirvkit
from spirvkit._internal.base.errors import InvalidModuleError, LinkError, UsageError
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver.linking import link
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.passes.registry import PASSES
from spirvkit._internal.spec import grammar
from spirvkit.build import ModuleBuilder, array, f32, struct, u32
from support.checking import Checking
from support.running import run_compute, verdict
from support.tools import case, compile_glsl, corpus, corpus_binary, spirv_as, spirv_dis, validate
from testkit.link_inputs import generate, halves

PLAIN = Options(level="O0")


def linked(*sources, env="vulkan1.1", **how):
    names = ["a.spv", "b.spv", "c.spv"][: len(sources)]
    result = link(sources, PLAIN, names=names, observer=Checking(), **how)
    validate(result.data, env)
    return result


def refusal(*sources, **how):
    with pytest.raises(LinkError) as caught:
        linked(*sources, **how)
    return str(caught.value)


def caller(symbol="twice", parameter=u32):
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    f = module.compute("main")
    argument = f.convert(f.load(data[0]), parameter)
    f.store(data[1], f.call(module.import_function(symbol, [parameter], u32), argument))
    return module.to_bytes()


def doubler(symbol="twice", by_way_of=None):
    module = ModuleBuilder()
    f = module.function(symbol, [u32], u32, export=True)
    (x,) = f.parameters
    f.ret((f.call(module.import_function(by_way_of, [u32], u32), x) if by_way_of else x) * 2)
    return module.to_bytes()


def kernel(name, value, layout="local_size_x = 2", env="vulkan1.1", binding="uint d[];"):
    source = f"""#version 450
        layout({layout}) in;
        layout(binding = 0) buffer Io {{ {binding} }};
        void main() {{ d[gl_LocalInvocationID.x] = {value}; }}"""
    return compile_glsl(source, env=env, flags=("-e", name, "--source-entrypoint", "main"))


def edited(spirv, old, new, env="spv1.3"):
    text = spirv_dis(spirv)
    assert old in text
    return spirv_as(text.replace(old, new), env)


def test_an_array_type_in_a_signature():
    parts = [case(f"link-array-type-in-signature.{part}.spvasm").spirv for part in "ab"]
    spirv = linked(*parts).data
    assert run_compute(spirv, [4, 5, 6])[:4] == [4, 5, 6, 456]
    assert spirv_dis(spirv).count("OpTypeArray") == 1
    assert "Linkage" not in spirv_dis(spirv)


def test_each_kernel_keeps_its_workgroup_size():
    spirv = linked(*[case(f"link-two-workgroup-size-builtins.{part}.spvasm").spirv for part in "ab"]).data
    assert [run_compute(spirv, entry=name)[0] for name in ("pair", "quint")] == [2, 5]


def test_a_specializable_workgroup_size_stays_so():
    parts = kernel("a", "gl_WorkGroupSize.x", "local_size_x_id = 7"), kernel("b", "gl_WorkGroupSize.x")
    result = linked(*parts, env="vulkan1.3")
    assert "a.spv became LocalSizeId" in result.report.warnings[0]
    assert run_compute(result.data, entry="a", spec={7: 3})[:4] == [3, 3, 3, 0]
    assert run_compute(result.data, entry="b", spec={7: 3})[:4] == [2, 2, 0, 0]
    alone = linked(*parts, entries=["a"])
    assert alone.report.warnings == []
    assert run_compute(alone.data, entry="a", spec={7: 3})[:4] == [3, 3, 3, 0]


def test_variables_and_structs_link_by_structure():
    program, library = ModuleBuilder(), ModuleBuilder()
    theirs = library.private("counter", struct(calls=u32, sum=u32), (10, 0), export=True)
    f = library.function("note", [u32], export=True)
    f.store(theirs["calls"], f.load(theirs["calls"]) + f.parameters[0])
    ours = program.import_private("counter", struct(first=u32, second=u32))
    f = program.compute("main")
    f.call(program.import_function("note", [u32]), 5)
    f.store(program.storage_buffer(u32, binding=0), f.load(ours["first"]))
    assert run_compute(linked(program.to_bytes(), library.to_bytes()).data)[0] == 15


RECURSIVE = """
    OpCapability Shader
    OpCapability Linkage
    OpCapability PhysicalStorageBufferAddresses
    OpMemoryModel PhysicalStorageBuffer64 GLSL450
    OpName %Node "{name}"
    OpDecorate %head LinkageAttributes "head" {linkage}
    OpDecorate %head AliasedPointer
    OpMemberDecorate %Node 0 Offset 0
    OpMemberDecorate %Node 1 Offset {offset}
    OpTypeForwardPointer %next PhysicalStorageBuffer
    %uint = OpTypeInt 32 0
    %Node = OpTypeStruct %next %uint
    %next = OpTypePointer PhysicalStorageBuffer %Node
    %pointer = OpTypePointer Private %next
    %head = OpVariable %pointer Private"""


def test_recursive_types_match_and_their_layout_counts():
    exporter = spirv_as(RECURSIVE.format(name="List", linkage="Export", offset=8), "spv1.5")
    same, other = (
        spirv_as(RECURSIVE.format(name="Chain", linkage="Import", offset=n), "spv1.5") for n in (8, 12)
    )
    assert (
        spirv_dis(linked(exporter, same, env="spv1.5", create_library=True).data).count("OpTypeStruct") == 1
    )
    message = refusal(exporter, other, create_library=True)
    assert "u32 [Offset 8]" in message
    assert "u32 [Offset 12]" in message


@pytest.mark.parametrize("by_way_of_a_library", [False, True])
def test_what_the_driver_provides_is_declared_once(by_way_of_a_library):
    def part(name, *callees):
        module = ModuleBuilder()
        data = module.storage_buffer(array(u32), binding=0, name=f"data of {name}")
        step = module.push_constants(u32)
        f = module.compute(name, (2, 1, 1)) if callees else module.function(name, export=True)
        for callee in callees:
            f.call(module.import_function(callee))
        word = data[f.load(module.built_in("LocalInvocationIndex"))]
        f.store(word, f.load(word) * 10 + f.load(step))
        return module.to_bytes()

    others = [part("add"), part("add again")]
    if by_way_of_a_library:
        others = [linked(*others, env="spv1.3", create_library=True).data]
    spirv = linked(part("main", "add", "add again"), *others).data
    assert spirv_dis(spirv).count("OpVariable") == 3
    assert run_compute(spirv, [1, 2], push=bytes([7, 0, 0, 0]))[:2] == [1777, 2777]


def reader_and_writer(declare_theirs, declare_ours):
    program, library = ModuleBuilder(), ModuleBuilder()
    f = library.function("peek", [], u32, export=True)
    f.ret(f.convert(f.load(declare_theirs(library)), u32))
    f = program.fragment("main")
    peeked = f.call(program.import_function("peek", [], u32))
    f.store(program.output(u32, location=0), peeked + f.load(declare_ours(program)))
    return program.to_bytes(), library.to_bytes()


def test_unlike_variables_of_one_binding_say_that_they_alias():
    parts = reader_and_writer(
        lambda module: module.storage_buffer(u32, binding=0, writable=False),
        lambda module: module.storage_buffer(u32, binding=0),
    )
    assert spirv_dis(linked(*parts).data).count(" Aliased") == 2


def test_a_binding_that_no_layout_can_serve_is_refused_unless_allowed():
    parts = reader_and_writer(
        lambda module: module.uniform_buffer(u32, binding=0),
        lambda module: module.storage_buffer(u32, binding=0),
    )
    with pytest.raises(spirvkit.UnsupportedError, match=r"no layout can serve.*--allow binding-types-differ"):
        spirvkit.link(parts)
    report = spirvkit.link(parts, PLAIN.replace(allow=["binding-types-differ"])).report
    assert {each.code for each in report.diagnostics} == {"binding-types-differ"}


def test_a_subgroup_size_that_may_now_vary_is_refused_unless_allowed():
    source = """#version 450
        #extension GL_KHR_shader_subgroup_basic : require
        layout(binding = 0) buffer Io { uint d; };
        void main() { d = gl_SubgroupSize; }"""
    parts = [compile_glsl(source, "comp", env="vulkan1.1"), kernel("new", 2, env="vulkan1.3")]
    with pytest.raises(spirvkit.UnsupportedError, match="--allow subgroup-size-varies"):
        spirvkit.link(parts)
    for fields, is_listed in (
        ({"allow": ["subgroup-size-varies"]}, True),
        ({"target_env": "vulkan1.2"}, False),
    ):
        report = spirvkit.link(parts, PLAIN.replace(**fields)).report
        assert any(each.code == "subgroup-size-varies" for each in report.diagnostics) == is_listed


def test_unlike_variables_where_there_may_be_only_one_are_refused():
    parts = reader_and_writer(lambda m: m.push_constants(f32), lambda m: m.push_constants(u32))
    message = refusal(*parts)
    assert message.startswith("'main' may use one variable for PushConstant data, but that is ")
    assert "struct<f32 [Offset 0]> [Block]> in b.spv" in message
    parts = reader_and_writer(lambda m: m.input(f32, location=3), lambda m: m.input(u32, location=3))
    assert refusal(*parts) == (
        "'main' may use one variable for Input Location 3, but that is Input pointer<u32> [Flat, Location 3] "
        "in a.spv and Input pointer<f32> [Location 3] in b.spv"
    )


def test_a_library_may_read_a_stage_input():
    for location, count in ((2, 2), (3, 1)):
        declare = functools.partial(ModuleBuilder.input, value_type=u32, location=location, flat=True)
        parts = reader_and_writer(declare, lambda module: module.input(u32, location=3))
        assert spirv_dis(linked(*parts).data).count("Flat") == count


def test_a_library_links_again():
    library = linked(doubler("outer", "twice"), doubler(), env="spv1.3", create_library=True).data
    assert spirv_dis(library).count("Export") == 2
    assert run_compute(linked(caller("outer"), library).data, [3])[1] == 12


def test_a_partial_link_keeps_one_import_of_each_name():
    parts = caller("outer"), doubler("outer", "twice"), doubler("unused", "twice")
    partial = linked(*parts, env="spv1.3", allow_partial_linkage=True).data
    assert [spirv_dis(partial).count(word) for word in (" Import", " Export")] == [1, 0]
    assert run_compute(linked(partial, doubler()).data, [3])[1] == 12


def test_link_once_keeps_one_definition():
    once = edited(doubler(), " Export", " LinkOnceODR")
    once = edited(once, "OpMemoryModel", 'OpExtension "SPV_KHR_linkonce_odr"\nOpMemoryModel')
    for others in ([once, once], [once, doubler()]):
        spirv = linked(caller(), *others).data
        assert spirv_dis(spirv).count("OpIMul") == 1
        assert run_compute(spirv, [3])[1] == 6


def test_errors_name_the_symbol_and_the_files():
    assert refusal(caller(), doubler(), doubler()) == "'twice' is exported by both b.spv and c.spv"
    assert refusal(caller()).startswith("a.spv imports 'twice', which no input exports")
    assert refusal(caller(parameter=f32), doubler()) == (
        "'twice' is fn(u32) -> u32 in b.spv, but fn(f32) -> u32 in a.spv"
    )
    variable = ModuleBuilder()
    variable.private("twice", u32, export=True)
    assert "is Private pointer<u32> in b.spv, but fn(u32)" in refusal(caller(), variable.to_bytes())
    assert refusal(caller(), edited(doubler(), "GLSL450", "OpenCL")) == (
        "the memory model is GLSL450 in a.spv, but OpenCL in b.spv"
    )
    assert "addressing model is Logical in a.spv" in refusal(
        caller(), edited(doubler(), "Logical", "Physical32")
    )
    assert refusal(caller(), caller()) == "both a.spv and b.spv have a GLCompute entry point named 'main'"
    assert "recursion" in refusal(caller("ping"), doubler("ping", "pong"), doubler("pong", "ping"))
    assert "--create-library" in refusal(doubler())
    assert refusal(caller(), doubler(), entries=["mian"]).endswith("'mian'; the inputs have 'main'")


def test_a_damaged_input_is_named():
    with pytest.raises(InvalidModuleError, match=r"^b\.spv: "):
        linked(caller(), doubler()[:-8])
    with pytest.raises(UsageError, match="a list"):
        spirvkit.link(caller())


def test_conflicting_bindings_and_spec_ids_are_warned_of():
    def part(name, scalar):
        source = f"""#version 450
            layout(constant_id = 3) const {scalar} scale = 1;
            layout(binding = 0) buffer Io {{ {scalar} d; }};
            void main() {{ d = scale; }}"""
        return compile_glsl(source, flags=("-e", name, "--source-entrypoint", "main"))

    assert linked(part("a", "int"), part("b", "int")).report.warnings == []
    binding, spec_id = linked(part("a", "int"), part("b", "float")).report.warnings
    assert binding.startswith("set 0 binding 0 is ")
    assert spec_id == "SpecId 3 is i32 in a.spv, but f32 in b.spv"


def test_older_inputs_are_raised_to_the_highest_version():
    text = spirv_dis(kernel("old", 1, env="vulkan1.0"))
    text = text.replace(
        "%void = OpTypeVoid", "%void = OpTypeVoid\n%bool = OpTypeBool\n%yes = OpConstantTrue %bool"
    )
    forks = """OpSelectionMerge %end None
        OpBranchConditional %yes %end %end
        %end = OpLabel
        OpBranchConditional %yes %last %last
        %last = OpLabel
        OpReturn"""
    old = spirv_as(text.replace("OpReturn", forks), "vulkan1.0")
    spirv = linked(old, kernel("new", 2, env="vulkan1.3"), env="vulkan1.3").data
    assert read(spirv).version == grammar.V1_6
    assert [run_compute(spirv, entry=name)[:3] for name in ("old", "new")] == [[1, 1, 0], [2, 2, 0]]


def test_splitting_gives_each_entry_point_only_what_it_needs():
    vertex = compile_glsl("#version 450\nvoid main() { gl_Position = vec4(double(gl_VertexIndex)); }", "vert")
    results = spirvkit.link_split([caller(), doubler(), vertex, kernel("fill", 9)], PLAIN)
    assert [(each.name, each.stage) for each in results] == [
        ("main", "compute"),
        ("main", "vertex"),
        ("fill", "compute"),
    ]
    for each in results:
        validate(each.data)
        assert len(read(each.data).entry_points) == 1
        assert ("Float64" in spirv_dis(each.data)) == (each.stage == "vertex")
    assert run_compute(results[0].data, [4])[1] == 8
    assert len(read(results[2].data).functions) == 1


def test_splitting_reads_only_the_inputs_that_an_entry_point_draws_on():
    parts = [doubler(), kernel("fill", 9, env="vulkan1.3"), caller("outer"), doubler("outer", "twice")]
    fill, main = spirvkit.link_split(parts)
    assert fill.report.input_bytes == len(parts[1])
    assert read(main.data).version == grammar.V1_3
    assert run_compute(main.data, [3])[1] == 12
    with pytest.raises(LinkError, match="exported by both"):
        spirvkit.link_split([*parts, doubler()])
    with pytest.raises(LinkError, match="entry point named 'main'"):
        spirvkit.link_split([*parts, caller()])


def test_splitting_links_only_what_each_entry_point_reaches(monkeypatch):
    library, program = ModuleBuilder(), ModuleBuilder()
    for number in range(30):
        scale = library.function(f"scale{number}", [u32], u32, export=True)
        scale.ret(scale.parameters[0] * number)
        data = program.storage_buffer(array(u32), binding=0)
        main = program.compute(f"kernel{number}")
        imported = program.import_function(f"scale{number}", [u32], u32)
        main.store(data[0], main.call(imported, main.load(data[0])))
    sizes, action = [], PASSES["dedupe"].load()

    def spy(module, context):
        sizes.append((len(module.functions), len(module.variables())))
        return action(module, context)

    parts = [program.to_bytes(), library.to_bytes()]
    monkeypatch.setattr(PASSES["dedupe"], "action", spy)
    results = spirvkit.link_split(parts)
    assert sizes == [(2, 1)] * 30
    assert run_compute(results[7].data, [3], entry="kernel7")[0] == 21


@pytest.mark.parametrize("flags", [("-g",), ("-gVS",)])
def test_splitting_keeps_debug_information(flags):
    source = "#version 450\nlayout(binding = 0) buffer B { uint n; };\nvoid main() { uint m = n; n = m * m; }"
    spirv = compile_glsl(source, flags=flags)
    (result,) = spirvkit.link_split([spirv])
    validate(result.data)
    assert spirvkit.diff(link([spirv], PLAIN, entries=["main"]).data, result.data) == ""


def test_many_modules_give_the_same_in_any_order_and_at_any_level():
    parts = [generate(number, 40) for number in range(40)]
    words = list(range(1, 13))
    expected = run_compute(link(parts, PLAIN).data, words)
    assert expected[4] == 5 + sum(range(40))
    assert run_compute(link(parts[::-1], Options()).data, words) == expected


@pytest.mark.corpus
def test_corpus_modules_cut_in_two_link_to_the_same():
    compared = 0
    for number, (path, env) in enumerate(corpus()):
        original = corpus_binary(path, env)
        parts = env.startswith("vulkan") and halves(original, import_resources=number % 2 == 0)
        if parts:
            spirv = linked(*parts, env=env).data
            if number % 3 == 0:
                result = verdict(original, spirv)
                assert result.verdict != "different", f"{path.name}: {result}"
                compared += result.verdict == "same"
    assert compared >= 15


def test_a_private_copy_of_an_old_storage_buffer_stays_private():
    text = spirv_dis(kernel("old", 1, env="vulkan1.0", binding="uint d[2];"))
    copy = "%to_copy = OpTypePointer Private %Io\n%copy = OpVariable %to_copy Private\n%old = OpFunction"
    old = spirv_as(text.replace("%old = OpFunction", copy), "vulkan1.0")
    validate(old, "vulkan1.0")
    spirv = link([old, kernel("new", 2, env="spirv1.4")], PLAIN).data
    classes = [line.split()[-1] for line in spirv_dis(spirv).splitlines() if "OpVariable" in line]
    assert (classes.count("Private"), classes.count("StorageBuffer")) == (1, 2)
