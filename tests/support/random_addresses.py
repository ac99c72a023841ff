"""Seeded random programs that follow buffer addresses, on Vulkan and as WGSL in Dawn.

Each invocation has an arena of its own with a linked list, and they write neighbouring bytes of one word
together. No result depends on where the heap is. The first seed of a shader chooses what all its programs
may store, since that decides the form of the heap.
"""

import random
import struct
from functools import partial

from spirvkit._internal.device.job import HEAP_ADDRESS, Binding, Dispatch, Job, Outcome, Resource
from spirvkit._internal.verify.compare.rebinding import WebGpuRebinding
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from support.dawn import dawn
from support.running import run_job
from support.tools import compile_glsl, transform

INVOCATIONS = 4
# An arena has 128 bytes of integers, 64 of floats, 32 of halves, 32 that all invocations share, and nodes.
FLOATS, HALVES, COMMON, NODES, NODE_SIZE, NODE_COUNT = 128, 192, 224, 256, 64, 3
ARENA = NODES + NODE_SIZE * NODE_COUNT
ANY, WORDS, PAIRS, LINES, NOTHING = STYLES = 1, 4, 8, 16, 32  # the size of the smallest store
_NUMBERS = {  # by their sizes
    1: ["uint8_t", "int8_t"],
    2: ["uint16_t", "int16_t", "u8vec2"],
    4: ["uint", "int", "u8vec4", "i16vec2"],
    8: ["uvec2", "uint64_t", "int64_t", "u16vec4"],
    16: ["uvec4", "ivec4", "u64vec2"],
}
_VIEWS = [
    (name, size, alignment)
    for size, names in _NUMBERS.items()
    for name in names
    for alignment in (1, 2, 4, 8, 16)
    if alignment >= (size // int(name[-1]) if "vec" in name else size)
]

_EXTENSIONS = """buffer_reference2 buffer_reference_uvec2 scalar_block_layout shader_atomic_float
    shader_explicit_arithmetic_types"""
_HEADER = (
    "#version 460\n"
    + "".join(f"#extension GL_EXT_{each} : require\n" for each in _EXTENSIONS.split())
    + "#define VIEW(alignment) layout(buffer_reference, scalar, buffer_reference_align = alignment) buffer\n"
    + "".join(f"VIEW({align}) {name}_{align} {{ {name} v[]; }};\n" for name, _, align in _VIEWS)
    + f"""layout(local_size_x = {INVOCATIONS}) in;
layout(buffer_reference) buffer Node;
struct Packed {{ uint16_t a; uint8_t b[3]; int8_t c; i16vec3 d; }};
struct Link {{ Node node; uint_4 words; }};
VIEW(16) Node {{ uvec4 row; Link link; uint count; int top; uint64_t wide; Packed packed; uint last; }};
VIEW(4) One {{ uint word; }};
VIEW(2) Packs {{ Packed v[]; }};
VIEW(4) Triples {{ uvec3 v[]; }};
VIEW(16) Floats {{ layout(row_major) mat2x3 rows; mat2 columns; float v[]; }};
VIEW(2) Halves {{ float16_t v[]; }};
VIEW(8) Halves4 {{ f16vec4 v[]; }};
layout(push_constant) uniform Push {{ uint64_t start; uvec2 again; uint_16 first; }};
layout(binding = 0) buffer Results {{ uvec4 results[]; }};
layout(binding = 1) readonly buffer Heads {{ uint spare; Node heads[]; }};
#define ME gl_LocalInvocationIndex
Node kept;
Node after(Node node, uint steps) {{
    for (uint i = 0; i < steps && uint64_t(node.link.node) != 0; i++) node = node.link.node;
    return node;
}}
void advance(inout Node node, uint steps) {{ node = after(node, steps); }}
uint mixed(u64vec4 v) {{ return uint(v.x + (v.x >> 32) * 3 + v.y * 5 + (v.y >> 29) + v.z * 7 + v.w * 11); }}
uint mixed(Packed p) {{ return mixed(u64vec4(p.a, uint(p.b[0]) + uint(p.b[2]), p.c, p.d.z)); }}
"""
)


def assert_agrees(seeds):
    choice = random.Random(seeds[0])
    style = STYLES[seeds[0] // len(seeds) % len(STYLES)]
    programs = [_Program(seed, style).text(number) for number, seed in enumerate(seeds)]
    calls = "".join(f"program{number}();" for number in range(len(seeds)))
    source = f"{_HEADER}{''.join(programs)}void main() {{ {calls} }}"
    spirv = compile_glsl.__wrapped__(source, env=choice.choice(["vulkan1.1", "vulkan1.3"]))
    job = _job(spirv, len(seeds), choice)
    expected = run_job(job)
    assert any(expected.resources[0, 0, 0]) and (style == NOTHING) == (expected.heap == job.heap)

    level, overlaps = choice.choice(["O", "O", "Os", "O0"]), choice.random() < 0.4
    result = transform(spirv, emit="wgsl", level=level, overlapping_buffers=overlaps)
    outcome = run_lowered(result, job)
    for name, found, wanted in (
        ("heap", outcome.heap, expected.heap),
        ("results", outcome.resources[0, 0, 0], expected.resources[0, 0, 0]),
    ):
        wrong = [at for at in range(len(wanted)) if found[at] != wanted[at]]
        assert not wrong, f"-{level} changes the {name} of {seeds} at the bytes {wrong[:8]}"


def run_lowered(result, job):
    """In Dawn, with the original's job rebound as the report says."""
    report, run = result.report, partial(_in_dawn, result.data)
    return WebGpuRebinding(report.bindings, report.webgpu, None, 0).run(run, job)


def _in_dawn(wgsl, job):
    buffers = {
        (each.set, each.binding): (each.layout["buffer"]["type"], each.resources[0].buffer)
        for each in job.bindings
    }
    contents = dawn().run(wgsl.decode(), buffers)
    return Outcome({(*slot, 0): contents[slot] for slot, (kind, _) in buffers.items() if kind == "storage"})


def _job(spirv, programs, choice):
    arenas = [HEAP_ADDRESS + ARENA * each for each in range(programs * INVOCATIONS)]
    heads = struct.pack(f"{1 + len(arenas)}Q", 0, *[each + NODES for each in arenas])
    bindings = (
        Binding(0, 0, "storage-buffer", (Resource(bytes(16 * len(arenas))),), "read-write"),
        Binding(0, 1, "storage-buffer", (Resource(heads),)),
    )
    heap = b"".join(_arena(each, choice) for each in arenas)
    push = struct.pack("3Q", *[HEAP_ADDRESS] * 3)
    return Job((Entry(Runnable(spirv)).shader(),), bindings, Dispatch(), push, heap)


def _arena(address, choice):
    numbers = [choice.randrange(-50, 50) for _ in range(32)]
    data = choice.randbytes(FLOATS) + struct.pack("16f16e", *numbers) + bytes(NODES - COMMON)
    for number in range(1, NODE_COUNT + 1):
        following = address + NODES + number * NODE_SIZE if number < NODE_COUNT else 0
        data += (
            choice.randbytes(16) + struct.pack("2Q", following, address + 16 * number) + choice.randbytes(32)
        )
    return data


class _Program:
    def __init__(self, seed, style):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.style = style

    def text(self, number):
        start = self.pick(["start", "packUint2x32(again)", "uint64_t(first)"])
        lines = [
            f"void program{number}() {{",
            f"uint own = {number * INVOCATIONS} + ME, x = own + uint(heads.length()), y = 1;",
            f"uint64_t common_ = {start} + {number * INVOCATIONS * ARENA + COMMON};",
            f"uint64_t arena = {start} + own * {ARENA};",
            "Node head = heads[own], node = head; kept = head; uint_4 words = uint_4(arena);",
            *self._statements(9, 0),
            *[self._store() for _ in range(self.style != NOTHING)],
            "results[own] = uvec4(x, y, uint(uint64_t(node) - arena), uint(uint64_t(words) - arena)); }\n",
        ]
        return "\n".join(lines)

    def _statements(self, count, depth):
        lines = []
        for _ in range(count):
            if depth < 2 and self.random.random() < 0.15:
                opening = self.pick([f"if ({self._condition()}) {{", "for (uint i = 0; i <= ME; i++) {"])
                lines += [opening, *self._statements(2, depth + 1), "}"]
            else:
                kinds = [self._load, self._load, self._move] + [self._store] * 2 * (self.style != NOTHING)
                lines.append(self.pick(kinds)())
        return lines

    def _condition(self):
        one, other = self._node(), self._node()
        return self.pick(
            [
                "(x & 2) == 0",
                f"uint64_t({one}) {self.pick(['<', '==', '>=', '!='])} uint64_t({other})",
                f"uvec2({one}) == uvec2({other})",
                f"uint64_t({one}.link.node) == 0",
                "(uint64_t(words) & 12) == 0",
            ]
        )

    def _node(self):
        return self.pick(["node", "node", "head", "kept", "after(head, x % 3)", f"(head + y % {NODE_COUNT})"])

    def _move(self):
        return self.pick(
            [
                f"node = {self._node()};",
                f"kept = {self._condition()} ? {self._node()} : {self._node()};",
                "advance(node, y & 1);",
                f"words = {self._node()}.link.words;",
                "words = uint_4(One(arena - 4096) + 1024 + x % 16);",
                f"{{ Link l[2] = {{ {self._node()}.link, Link(head, words) }}; words = l[x & 1].words; }}",
                f"for (Node n = {self._node()}; uint64_t(n) != 0; n = n.link.node) y += n.row.y ^ n.count;",
                f"x += uint(uint64_t({self._node()}) - uint64_t(words));",
            ]
        )

    def _elements(self, least_size=1):
        """The type of some neighbours in the first 128 bytes, and the name of each."""
        prefers = self.style if self.style in (PAIRS, LINES) else LINES if self.style == NOTHING else 1
        least_alignment = prefers if least_size > 1 or self.random.random() < 0.85 else 1
        name, size, alignment = self.pick(
            [each for each in _VIEWS if each[1] >= max(least_size, least_alignment) <= max(each[2], 4)]
        )
        shift = self.pick(["0", f"{alignment}", f"(y & 1) * {alignment}"])
        base = f"{name}_{alignment}({self.pick([f'arena + {shift}', f'unpackUint2x32(arena + {shift})'])})"
        start = self.pick(["0u", "(y & 3)", "(y & 1) * 2", f"(y & 1) * {min(4, 48 // size)}"])
        if self.random.random() < 0.15:  # which wraps around
            return name, [f"{base}.v[{start} - 1u + {step + 1}u]" for step in range(2)]
        steps = self.random.sample(range(4), self.pick([1, 2, 4, 4]))
        return name, [f"{base}.v[{start} + {step}u]" for step in steps]

    def _load(self):
        if self.random.random() < 0.6:
            name, elements = self._elements()
            padding = ", 0" * (4 - int(name[-1])) if "vec" in name else ""
            return (
                "".join(f"x = x * 31 + mixed(u64vec4({each}{padding}));" for each in elements)
                + "y += x >> 7;"
            )
        node, floats = self._node(), f"Floats(arena + {FLOATS})"
        value = self.pick(
            [
                f"mixed(u64vec4({node}.row))",
                f"{node}.row[y & 3] + uint({node}.wide >> 20)",
                f"mixed({node}.packed) + uint({node}.packed.b[x % 3])",
                "mixed(Packs(arena + 2).v[y & 7])",
                "mixed(u64vec4(Triples(arena + 4).v[y & 7], 0))",
                "words.v[y & 7] + (One(words) + 3 - int(y & 1)).word",
                f"uint(int(({floats}.rows * {floats}.columns[y & 1]).z + {floats}.rows[x & 1].y))",
                f"uint(int({floats}.rows[1][y % 3] + {floats}.v[y & 3]))",
                f"uint(int(Halves(arena + {HALVES}).v[y & 15]) + int(Halves4(arena + {HALVES}).v[x & 3].w))",
            ]
        )
        return f"x = x * 7 + {value}; y ^= x >> 3;"

    def _store(self):
        if self.random.random() < 0.5:
            name, elements = self._elements(self.style)
            lanes = int(name[-1]) if "vec" in name else 1
            value = (
                f"{name}(i64vec4(int(x), y, x >> 9, ~x).{'xyzw'[:lanes]} * {self.random.getrandbits(40)}l)"
            )
            between = self.pick(["", "", "x += 77;", "x += uint(uint8_t_1(arena).v[y & 7]);"])
            return "".join(f"{each} = {value}; {between}" for each in elements)
        node, floats, small = self._node(), f"Floats(arena + {FLOATS})", "int(x & 63)"
        atomic = f"atomic{self.pick(['Add', 'And', 'Or', 'Xor', 'Max', 'Min', 'Exchange'])}"
        stores = {
            LINES: [f"{node}.row = {self._node()}.row.wzyx + x;"],
            PAIRS: [f"{node}.link.words = words; {node}.wide += x;"],
            WORDS: [
                f"{node}.link = Link({node}.link.node, words); {node}.row[y & 3] = x;",
                "Triples(arena + 4).v[y & 7] = uvec3(x, y, 3);",
                f"{floats}.rows[y & 1] = vec3({small}, 1, 2); {floats}.columns = mat2({small});",
                f"Halves4(arena + {HALVES}).v[y & 3] = f16vec4({small}, 1, -2, 3);",
            ],
            ANY: [
                f"y += {atomic}({self.pick([f'{node}.count', 'words.v[y & 7]', f'{node}.row.z'])}, x);",
                f"y += uint({atomic}({node}.top, int(x)));",
                "y += atomicCompSwap(words.v[1], words.v[x & 1], x);",
                f"y += uint(int(atomicAdd({floats}.v[y & 3], float({small}))));",
                f"{node}.packed = Packs(arena).v[y & 7]; Packs(arena + 2).v[x & 7] = {self._node()}.packed;",
                f"Halves(arena + {HALVES}).v[y & 15] = float16_t({small});",
                f"uint8_t_4(common_).v[ME + {self.pick([0, 4, 8])}] = uint8_t(x);",
                "uint16_t_2(common_ + 16).v[ME + 1] = uint16_t(x);",
            ],
        }
        sizes = [size for size in stores if size >= self.style]
        return self.pick(stores[self.pick([*sizes, self.style, self.style])])
