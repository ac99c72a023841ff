"""Changes that keep a module's instructions apart. Changes to bytes seldom get past the first check."""

import struct

from spirvkit._internal.spec import grammar, tables

_OPCODES = sorted(tables.INSTRUCTIONS)
_EDGE_WORDS = [0, 1, 2, 3, 4, 7, 8, 16, 31, 32, 33, 64, 255, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
_EDGE_TOKENS = b'0 -1 1e99 0x1p+128 4294967296 !0 !0x10000 "" " \\ = % | OpUnknown(1,1) \xff \0'.split()


def mutate_binary(data, random):
    words = struct.unpack_from(f"<{len(data) // 4}I", data)
    header, instructions = list(words[: grammar.HEADER_WORDS]), []
    start = len(header)
    while start < len(words):
        end = start + max(words[start] >> 16, 1)
        instructions.append([words[start] & 0xFFFF, *words[start + 1 : end]])
        start = end
    if len(instructions) < 3:
        return data
    if random.random() < 0.3:
        header[2] = random.randrange(256)
    for _ in range(random.choice([1, 1, 2])):
        _change(instructions, random)
    body = [word for opcode, *rest in instructions for word in [len(rest) + 1 << 16 | opcode, *rest]]
    return struct.pack(f"<{len(header) + len(body)}I", *header, *body)


def _change(instructions, random):
    index = random.randrange(len(instructions))
    words = instructions[index]
    at = random.randrange(1, len(words)) if len(words) > 1 else 1
    kind = random.randrange(12)
    if kind == 0:
        del instructions[index]
    elif kind == 1:
        instructions.insert(random.randrange(len(instructions)), words.copy())
    elif kind == 2:
        instructions.insert(max(0, index + random.randint(-8, 8)), instructions.pop(index))
    elif kind == 3:
        words[0] = random.choice([random.choice(_OPCODES), max(0, words[0] + random.randint(-6, 6)) & 0xFFFF])
    elif kind == 4:
        words[at:] = random.choice([words[at + 1 :], words[at - 1 :]])
    elif kind == 5:
        words[at : at + 1] = [random.choice(_EDGE_WORDS)]
    elif kind < 8:
        words[at : at + 1] = [word + random.randint(-4, 4) & 0xFFFFFFFF for word in words[at : at + 1]]
    else:  # an operand from an instruction like this one, which is likely to be of the right kind
        alike = [other for other in instructions if len(other) > at and (kind == 8 or other[0] == words[0])]
        words[at : at + 1] = [random.choice(alike)[at]] if alike else []


def mutate_text(data, random):
    lines = [line.split() for line in data.splitlines()]
    tokens = [token for line in lines for token in line]
    if not tokens:
        return data
    line = random.choice(lines)
    at = random.randint(0, len(line))
    new = random.choice([[], [random.choice(tokens)], [random.choice(_EDGE_TOKENS)], random.choice(lines)])
    line[at : at + random.randint(0, 1)] = new
    return b"\n".join(b" ".join(line) for line in lines)
