"""Random blocks in std140, std430 and scalar layout, with shaders that reach every number in them.

Offsets are worked out here from GLSL's rules, so the expected words owe nothing to spirvkit.
"""

import random
import struct
from dataclasses import dataclass

# The GLSL name, the prefix of its vectors, the `struct` format, and the code that makes a word of one.
SCALARS = {
    "float": ("vec", "I", "floatBitsToUint({})"),
    "int": ("ivec", "I", "uint({})"),
    "uint": ("uvec", "I", "{}"),
    "uint8_t": ("u8vec", "B", "uint({})"),
    "int8_t": ("i8vec", "b", "uint(int({}))"),
    "uint16_t": ("u16vec", "H", "uint({})"),
    "int16_t": ("i16vec", "h", "uint(int({}))"),
    "float16_t": ("f16vec", "e", "floatBitsToUint(float({}))"),
    "uint64_t": ("u64vec", "Q", "fold({})"),
    "double": ("dvec", "Q", "fold(doubleBitsToUint64({}))"),
}
WORDS = ("float", "float", "int", "uint")
SMALL = (*WORDS, "uint8_t", "int8_t", "uint16_t", "int16_t", "float16_t")
EVERY = tuple(SCALARS)

_HEADER = """#version 450
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(set = 0, binding = 0, std430) buffer Io { uint data[]; };
"""
_FOLD = "uint fold(uint64_t x) { return uint(x) ^ uint(x >> 32) * 3u; }\n"


@dataclass
class Type:
    name: str
    size: int
    alignment: int
    parts: list  # (member name or index, offset, type); empty for a scalar
    dimensions: str = ""


def _round_up(number, multiple):
    return -(-number // multiple) * multiple


class Block:
    """`copies` lets the shader load aggregates and vectors whole before it looks inside."""

    def __init__(self, seed, packing, scalars, *, copies=True):
        self.random = random.Random(f"{seed} {packing}")
        self.packing = packing
        self.scalars = scalars
        self.copies = copies
        self.structs = []
        self.type, self.members = self._struct(2, None)
        size = _round_up(self.type.size, 16)
        # No float of any width made of these bytes is a denormal, an infinity or a NaN.
        self.bytes = bytes(
            self.random.randrange(0x21, 0x78) | self.random.choice((0, 0x80)) for _ in range(size)
        )
        self.numbers = list(self._numbers(self.type, 0))

    def reader(self, kind="uniform"):
        """A shader that writes every number as a word, from `data[1]` on. `data[0]` must be 0."""
        where = "push_constant" if kind == "push" else "set = 0, binding = 1"
        qualifier = "readonly buffer" if kind == "buffer" else "uniform"
        declaration = f"layout({where}, {self.packing}) {qualifier} B {{ {self.members} }} b;"
        return self._shader(declaration, self._reads(self.type, "b", 0))

    def words(self):
        return [self._word(name, offset) for name, offset in self.numbers]

    def copier(self):
        """A shader that copies every member from the buffer at binding 1 to that at binding 2."""
        declarations = [
            f"layout(binding = {binding}, {self.packing}) buffer B{name} {{ {self.members} }} {name};"
            for binding, name in ((1, "b"), (2, "c"))
        ]
        return self._shader("\n".join(declarations), self._copies(self.type, "", 0))

    def copied_over(self, old):
        new = bytearray(old)
        for name, offset in self.numbers:
            end = offset + struct.calcsize(SCALARS[name][1])
            new[offset:end] = self.bytes[offset:end]
        return bytes(new)

    def _shader(self, declaration, code):
        fold = _FOLD if "fold(" in code else ""
        structs = "\n".join(self.structs)
        return (
            f"{_HEADER}{fold}{structs}\n{declaration}\nvoid main() {{ uint n = 1, zero = data[0];\n{code}}}\n"
        )

    def _word(self, name, offset):
        code = SCALARS[name][1]
        (value,) = struct.unpack_from(f"<{code}", self.bytes, offset)
        if code == "e":
            return struct.unpack("I", struct.pack("f", value))[0]
        return (value ^ (value >> 32) * 3 if code == "Q" else value) % 2**32

    def _numbers(self, whole, start):
        if not whole.parts:
            yield whole.name, start
        for _, offset, part in whole.parts:
            yield from self._numbers(part, start + offset)

    def _reads(self, whole, path, depth):
        if not whole.parts:
            return f"data[n++] = {SCALARS[whole.name][2].format(path)};\n"
        if self.copies and depth and path.startswith("b") and self.random.random() < 0.3:
            return (
                f"{{ {whole.name} copy{whole.dimensions} = {path};\n{self._reads(whole, 'copy', depth)}}}\n"
            )
        return self._each_part(whole, path, depth, self._reads)

    def _copies(self, whole, path, depth):
        # glslang would copy an aggregate of small numbers without the capability that this needs.
        is_small = any(struct.calcsize(SCALARS[name][1]) < 4 for name, _ in self._numbers(whole, 0))
        is_vector = "vec" in whole.name and not whole.dimensions
        if not whole.parts or (depth and (is_vector or not is_small) and self.random.random() < 0.3):
            return f"c{path} = b{path};\n"
        return self._each_part(whole, path, depth, self._copies)

    def _each_part(self, whole, path, depth, visit):
        key, _, first = whole.parts[0]
        if isinstance(key, str):
            return "".join(visit(part, f"{path}.{name}", depth + 1) for name, _, part in whole.parts)
        if self.random.random() < 0.2:
            return "".join(visit(part, f"{path}[{index}]", depth + 1) for index, _, part in whole.parts)
        kind, index = self.random.choice(("int", "uint")), f"i{depth}"
        body = visit(first, f"{path}[{index}]", depth + 1)
        return f"for ({kind} {index} = {kind}(zero); {index} < {len(whole.parts)}; {index}++) {{\n{body}}}\n"

    def _aggregate_alignment(self, alignment):
        return _round_up(alignment, 16) if self.packing == "std140" else alignment

    def _vector(self, name, lanes, lane_stride=None):
        size = struct.calcsize(SCALARS[name][1])
        scalar = Type(name, size, size, [])
        if lanes == 1:
            return scalar
        alignment = size if self.packing == "scalar" else size * (4 if lanes == 3 else lanes)
        parts = [(lane, lane * (lane_stride or size), scalar) for lane in range(lanes)]
        return Type(f"{SCALARS[name][0]}{lanes}", size * lanes, alignment, parts)

    def _matrix(self, row_major):
        columns, rows = self.random.randint(2, 4), self.random.randint(2, 4)
        line = self._vector("float", columns if row_major else rows)
        alignment = self._aggregate_alignment(line.alignment)
        stride = _round_up(line.size, alignment)
        column = self._vector("float", rows, stride if row_major else None)
        parts = [(index, index * (4 if row_major else stride), column) for index in range(columns)]
        return Type(f"mat{columns}x{rows}", stride * (rows if row_major else columns), alignment, parts)

    def _array(self, element):
        count = self.random.randint(1, 4)
        alignment = self._aggregate_alignment(element.alignment)
        stride = _round_up(element.size, alignment)
        size = stride * (count - 1) + element.size if self.packing == "scalar" else stride * count
        parts = [(index, index * stride, element) for index in range(count)]
        return Type(element.name, size, alignment, parts, f"[{count}]{element.dimensions}")

    def _struct(self, depth, row_major):
        """Only the members of the block itself, for which `row_major` is None, can choose it."""
        parts, text, end = [], [], 0
        for index in range(self.random.randint(2, 5 if row_major is None else 3)):
            by_rows = self.random.random() < 0.4 if row_major is None else row_major
            member = self._member(depth, by_rows)
            parts.append((f"m{index}", _round_up(end, member.alignment), member))
            end = parts[-1][1] + member.size
            qualifier = "layout(row_major) " if by_rows and row_major is None else ""
            text.append(f"{qualifier}{member.name} m{index}{member.dimensions};")
        alignment = self._aggregate_alignment(max(part.alignment for _, _, part in parts))
        size = end if self.packing == "scalar" else _round_up(end, alignment)
        return Type(f"S{len(self.structs)}", size, alignment, parts), " ".join(text)

    def _member(self, depth, row_major):
        roll = self.random.random()
        if depth and roll < 0.3:
            return self._array(self._member(depth - 1, row_major))
        if depth and roll < 0.5:
            nested, members = self._struct(depth - 1, row_major)
            self.structs.append(f"struct {nested.name} {{ {members} }};")
            return nested
        if self.random.random() < 0.25:
            return self._matrix(row_major)
        return self._vector(self.random.choice(self.scalars), self.random.choice((1, 1, 2, 3, 4)))
