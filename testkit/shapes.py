"""Generated compute shaders, each large in one way. Their size is proportional to `count`."""

import subprocess

HEADER = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint words[]; };
"""
ASSEMBLY_HEADER = """OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpMemberDecorate %Data 0 Coherent
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%Data = OpTypeStruct %uint
%to_data = OpTypePointer StorageBuffer %Data
%to_word = OpTypePointer StorageBuffer %uint
%data = OpVariable %to_data StorageBuffer"""


def _main(lines):
    return "void main() {\nuint x = words[0], y = words[1];\n" + "\n".join(lines) + "\nwords[0] = x + y;\n}\n"


def functions(count):
    """Early returns, loops and structs passed by reference, all called from main."""
    text = "struct State { uint sum; uint steps; vec4 colour; };\n"
    for n in range(count):
        text += f"""uint f{n}(inout State s, uint x) {{
            if (x == {n}u) return s.sum;
            for (uint i = 0u; i < (x & 7u); i++) {{
                s.sum += words[i] * {2 * n + 3}u;
                if (s.sum > {1000 + n}u) return i;
                s.steps++;
            }}
            s.colour = s.colour * 0.5 + vec4(float(x), float(s.sum), {n}.0, 1.0);
            return s.sum ^ x;
        }}\n"""
    calls = [f"x += f{n}(s, x);" for n in range(count)]
    return text + _main(
        ["State s = State(y, 0u, vec4(0.0));", *calls, "y = s.steps + uint(length(s.colour));"]
    )


def huge_block(count):
    return _main(f"x = x * {2 * n + 3}u + y; y ^= x >> {n % 31}; words[{n + 2}] = y;" for n in range(count))


def deep_nesting(count):
    """Each level is long, since SPIR-V allows only 1,023 of them."""
    work = " ".join(f"x = x * {2 * n + 3}u + y; y ^= x >> {n + 1};" for n in range(8))
    opening = [
        f"{work} if (x > {n}u) {{" if n % 2 else f"{work} for (uint i{n} = 0u; i{n} < y; i{n}++) {{"
        for n in range(count)
    ]
    return _main([*opening, *[f"words[{n + 2}] = x; }}" for n in range(count)]])


def huge_switch(count):
    cases = [f"case {n}u: x = y * {2 * n + 3}u; y += words[{n}]; break;" for n in range(count)]
    return _main(["switch (x) {", *cases, "}"])


def many_types(count):
    text = "".join(f"struct S{n} {{ uint a; uint b[{n % 7 + 2}]; vec2 c; }};\n" for n in range(count))
    return text + _main(
        f"S{n} s{n}; s{n}.a = x; s{n}.b[y & 1u] = y; x += s{n}.b[y & 1u] * s{n}.a;" for n in range(count)
    )


def many_resources(count):
    """They are spread over sets, since WebGPU allows only 1,000 bindings in each."""
    text = ""
    for n in range(count):
        group, first = divmod(2 * n, 600)
        text += f"layout(set = {group + 1}, binding = {first}) uniform U{n} {{ uvec4 v; }} u{n};\n"
        text += f"layout(set = {group + 1}, binding = {first + 1}) uniform sampler2D t{n};\n"
    return text + _main(f"x += u{n}.v.y; y ^= uint(textureLod(t{n}, vec2(x), 0.0).x);" for n in range(count))


def _variables(count):
    return [f"uint v{n} = words[{n}];" for n in range(count)], [f"x ^= v{n};" for n in range(count)]


def switch_in_loop(count):
    """Each case changes one of many variables that live around the loop."""
    before, after = _variables(count)
    cases = [f"case {n}u: v{n} += i; break;" for n in range(count)]
    return _main([*before, "for (uint i = 0u; i < y; i++) switch (words[i]) {", *cases, "}", *after])


def many_breaks(count):
    before, after = _variables(count)
    steps = [f"v{n} += i; if (words[{n}] == i) break;" for n in range(count)]
    return _main([*before, "for (uint i = 0u; i < y; i++) {", *steps, "}", *after])


def insert_chain(count):
    """As assembly, since glslang keeps an array in memory."""
    inserts = [f"%a{n + 1} = OpCompositeInsert %Array %x{n % 2} %a{n} {n}" for n in range(count)]
    extracts = [f"%e{n} = OpCompositeExtract %uint %a{count} {n}\nOpStore %at %e{n}" for n in range(count)]
    return _assembly(
        [f"%length = OpConstant %uint {count}", "%Array = OpTypeArray %uint %length", "%a0 = OpUndef %Array"],
        {"main": [*inserts, *extracts]},
    )


def many_entry_points(count):
    """All call one long function."""
    shared = [f"%s{n} = OpIMul %uint %x0shared %x1shared\nOpStore %at_shared %s{n}" for n in range(count)]
    callers = {f"main{n}": [f"%call{n} = OpFunctionCall %void %shared"] for n in range(count)}
    return _assembly([], {"shared": shared, **callers})


def _assembly(declarations, functions):
    entries = [name for name in functions if name.startswith("main")]
    lines = ["OpCapability Shader", "OpMemoryModel Logical GLSL450"]
    lines += [f'OpEntryPoint GLCompute %{name} "{name}"' for name in entries]
    lines += [f"OpExecutionMode %{name} LocalSize 1 1 1" for name in entries]
    lines += [ASSEMBLY_HEADER, *declarations]
    for name, body in functions.items():
        own = "" if name == "main" else name
        at = f"%at_{own}" if own else "%at"
        lines += [f"%{name} = OpFunction %void None %action", f"%start_{name} = OpLabel"]
        lines += [
            f"{at} = OpAccessChain %to_word %data %zero",
            *[f"%x{n}{own} = OpLoad %uint {at}" for n in (0, 1)],
        ]
        lines += [*body, "OpReturn", "OpFunctionEnd"]
    return "\n".join(lines)


def doubling_calls(count):
    """Each function calls the one before it twice."""
    text = "uint f0(uint x) { return x * words[x & 15u] + 1u; }\n"
    text += "".join(f"uint f{n + 1}(uint x) {{ return f{n}(f{n}(x) ^ {n + 1}u); }}\n" for n in range(count))
    return text + _main([f"x = f{count}(x);"])


SHAPES = {
    shape.__name__.replace("_", "-"): shape
    for shape in (
        functions,
        huge_block,
        deep_nesting,
        huge_switch,
        many_types,
        many_resources,
        switch_in_loop,
        many_breaks,
        insert_chain,
        many_entry_points,
        doubling_calls,
    )
}


def compile_shape(name, count, output):
    source = SHAPES[name](count)
    if source.startswith("OpCapability"):
        subprocess.run(
            ["spirv-as", "--target-env", "vulkan1.1", "-", "-o", output], input=source.encode(), check=True
        )
        return
    compile_stage(HEADER + source, "comp", output)


def compile_stage(source, stage, output):
    command = ["glslang", "-V", "--quiet", "--target-env", "vulkan1.1", "--stdin", "-S", stage, "-o", output]
    subprocess.run(command, input=source.encode(), check=True)
