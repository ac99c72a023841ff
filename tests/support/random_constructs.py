"""Seeded random shaders in assembly, with the shapes of structured control flow that glslang never emits.

Branches leave constructs without a merge of their own, merge blocks head loops, loops are one block, and
continue constructs hold anything. Many conditions are constant, so much of the code is unreachable.
A tangled shader also has branches sent anywhere further down that spirv-val allows.
"""

import random
from typing import NamedTuple

from support import dawn
from support.interpreter import interpret
from support.running import run_compute
from support.snippets import compute
from support.tools import run_passes, spirv_as, spirv_dis, validate
from support.webgpu import lower
from support.wgsl import to_wgsl

_PLACES = ("%x", "%y", "%shared", "%slot3", "%slot4")
_FUNCTIONS = 2
_ENV = "vulkan1.2"
_INPUTS = ([0, 0, 0], [1, 2, 3], [3, 1, 2], [5, 7, 1])
_REWIRINGS = 24  # tries, of which spirv-val allows a few


class _Exits(NamedTuple):
    """Where a branch may go without a merge instruction."""

    loop: tuple = ()
    switch: tuple = ()
    innermost: tuple = ()
    may_return: bool = True


def shader(seed, env):
    chance = random.Random(seed)
    functions = [_Function(chance, number).text() for number in range(_FUNCTIONS + 1)]
    return compute(
        f"""OpStore %shared %c
        %result = OpFunctionCall %uint %function{_FUNCTIONS} %a %b
        OpStore %slot5 %result""",
        declarations="""%to_own = OpTypePointer Function %uint
        %to_shared = OpTypePointer Private %uint
        %shared = OpVariable %to_shared Private
        %taking = OpTypeFunction %uint %uint %uint""",
        functions="\n".join(functions),
        interface="%shared",
        env=env,
    )


def tangled(seed):
    chance, spirv = random.Random(seed), shader(seed, _ENV)
    lines = [each.split() for each in spirv_dis(spirv).splitlines()]
    branches = [at for at, words in enumerate(lines) if words[:1] in (["OpBranch"], ["OpBranchConditional"])]
    for at in chance.choices(branches, k=_REWIRINGS):
        below = lines[at : lines.index(["OpFunctionEnd"], at)]
        labels, words = [each[0] for each in below if each[-1] == "OpLabel"], lines[at]
        targets = words[1:] if words[0] == "OpBranch" else words[2:]
        old = chance.choice(targets)
        if lines[at - 1][0] != "OpLoopMerge" and set(targets) <= set(labels):  # so that loops still end
            lines[at] = [chance.choice(labels[:5]) if each == old else each for each in words]
            rewired = spirv_as("\n".join(map(" ".join, lines)), _ENV)
            try:
                validate(rewired, _ENV)
                spirv = rewired
            except AssertionError:
                lines[at] = words
    return spirv


def assert_agrees(seeds):
    """Optimized, as SPIR-V for WebGPU, and as WGSL. lavapipe gets some of the originals wrong."""
    for seed in seeds:
        spirv, level = tangled(seed), ("O0", "O", "Os")[seed % 3]
        optimized = run_passes(spirv, env=_ENV, level=("O", "Os")[seed % 2])
        lowered = lower(spirv, level, front_ends=()).data
        text = to_wgsl(spirv, level)
        for words in _INPUTS:
            expected = interpret(spirv, words)
            assert interpret(optimized, words) == expected, f"seed {seed}, optimized"
            assert run_compute(lowered, words, api="webgpu") == expected, f"seed {seed}, through naga"
            assert dawn.run_compute(text, words) == expected, f"seed {seed}, in Dawn"


class _Function:
    def __init__(self, chance, number):
        self.chance, self.number = chance, number
        self.budget = chance.randint(2, 14)
        self.constancy = chance.choice([0, 0.2, 0.5])
        self.names = 0
        self.counters = []
        self.lines = []

    def text(self):
        first, second, x, y = (self.name() for _ in range(4))
        self.lines += [f"OpStore %x {first}", f"OpStore %y {second}"]
        while self.budget > 0:
            self.statement(_Exits())
        self.leave_function()
        body = "\n".join(self.lines).replace("%x", x).replace("%y", y)
        head = [f"%function{self.number} = OpFunction %uint None %taking"]
        head += [f"{each} = OpFunctionParameter %uint" for each in (first, second)]
        head += [f"{self.name()} = OpLabel"]
        head += [f"{each} = OpVariable %to_own Function %u0" for each in (x, y, *self.counters)]
        return "\n".join([*head, body, "OpFunctionEnd"])

    def name(self):
        self.names += 1
        return f"%n{self.number}_{self.names}"

    def emit(self, operation):
        name = self.name()
        self.lines.append(f"{name} = {operation}")
        return name

    def enter(self, label):
        self.lines.append(f"{label} = OpLabel")

    def place(self):
        place = self.chance.choice(_PLACES)
        return self.emit(f"OpAccessChain %to_word %io %u0 %u{place[-1]}") if "slot" in place else place

    def value(self):
        return self.emit(f"OpLoad %uint {self.place()}")

    def selector(self, count):
        if self.chance.random() < self.constancy:
            return f"%u{self.chance.randrange(count)}"
        return self.emit(f"OpUMod %uint {self.value()} %u{count}")

    def condition(self):
        if self.chance.random() < self.constancy:
            return self.chance.choice(["%true", "%false"])
        return self.emit(f"OpINotEqual %bool {self.selector(self.chance.randint(2, 3))} %u0")

    def fork(self, condition, *targets):
        self.lines.append(f"OpBranchConditional {condition} {' '.join(targets)}")

    def leave_function(self):
        self.lines.append(f"OpReturnValue {self.emit(f'OpIAdd %uint {self.value()} {self.value()}')}")

    def stir(self):
        place = self.place()
        if self.number > 0 and self.chance.random() < 0.25:
            callee = f"%function{self.chance.randrange(self.number)}"
            added = self.emit(f"OpFunctionCall %uint {callee} {self.value()} {self.selector(5)}")
        else:
            added = self.chance.choice([self.value(), "%u1", "%u4"])
        scaled = self.emit(f"OpIMul %uint {self.emit(f'OpLoad %uint {place}')} %u7")
        self.lines.append(f"OpStore {place} {self.emit(f'OpIAdd %uint {scaled} {added}')}")

    def statement(self, exits):
        self.budget -= 1
        self.chance.choice([self.guard, self.selection, self.selection, self.switch, self.loop])(exits)
        if self.chance.random() < 0.5:
            self.stir()

    def region(self, exits, end):
        """Fill the open block and those after it, and end in a branch to `end` or in another way out."""
        if self.chance.random() < 0.6:
            self.stir()
        while self.budget > 0 and self.chance.random() < 0.6:
            self.statement(exits)
        ways_out = [*exits.loop, *exits.switch, *exits.innermost]
        roll = self.chance.random()
        if roll < 0.15 and exits.may_return:
            self.leave_function()
        else:
            self.lines.append(f"OpBranch {self.chance.choice(ways_out) if roll < 0.4 and ways_out else end}")

    def guard(self, exits):
        ways_out = [*exits.loop, *exits.switch, *exits.innermost]
        onwards = self.name()
        if ways_out:
            self.fork(self.condition(), *self.chance.sample([onwards, self.chance.choice(ways_out)], 2))
        else:
            self.lines.append(f"OpBranch {onwards}")
        self.enter(onwards)

    def selection(self, exits):
        merge, arms = self.name(), [self.name(), self.name()]
        other = self.chance.choice([arms[1], arms[1], merge, merge, *exits.loop, *exits.switch])
        condition = self.condition()
        self.lines.append(f"OpSelectionMerge {merge} None")
        self.fork(condition, *self.chance.sample([arms[0], other], 2))
        for arm in arms if other == arms[1] else arms[:1]:
            self.enter(arm)
            self.region(exits._replace(innermost=(merge,)), merge)
        self.enter(merge)

    def switch(self, exits):
        merge, cases = self.name(), [self.name() for _ in range(self.chance.randint(1, 3))]
        targets = cases if self.chance.random() < 0.6 else [merge, *cases]
        numbered = " ".join(f"{number} {label}" for number, label in enumerate(targets[1:]))
        selector = self.selector(4)
        self.lines += [f"OpSelectionMerge {merge} None", f"OpSwitch {selector} {targets[0]} {numbered}"]
        for case, following in zip(cases, [*cases[1:], merge], strict=True):
            self.enter(case)
            end = self.chance.choice([following, merge])
            self.region(exits._replace(switch=(merge,), innermost=(end,)), end)
        self.enter(merge)

    def loop(self, exits):
        """A counter ends it within three trips, from the header or from the last block."""
        counter, body, latch, merge = (self.name() for _ in range(4))
        self.counters.append(counter)
        header = self.name()
        self.lines.insert(0 if self.chance.random() < 0.3 else len(self.lines), f"OpStore {counter} %u0")
        if self.lines[-1].endswith("OpLabel") and self.chance.random() < 0.7:
            header = self.lines[-1].split()[0]
        else:
            self.lines.append(f"OpBranch {header}")
            self.enter(header)
        count = self.emit(f"OpIAdd %uint {self.emit(f'OpLoad %uint {counter}')} %u1")
        self.lines.append(f"OpStore {counter} {count}")
        is_more = self.emit(f"OpULessThan %bool {count} {self.selector(4)}")
        control = self.chance.choice(["None", "Unroll"])
        shape = self.chance.choice(["one block", "tests first", "tests first", "tests last", "tests last"])
        if shape == "one block":
            self.stir()
            self.lines.append(f"OpLoopMerge {merge} {header} {control}")
        else:
            self.lines.append(f"OpLoopMerge {merge} {latch} {control}")
            self.lines.append(
                f"OpBranchConditional {is_more} {body} {merge}"
                if shape == "tests first"
                else f"OpBranch {body}"
            )
            self.enter(body)
            self.region(_Exits(loop=(merge, latch), may_return=exits.may_return), latch)
            self.enter(latch)
            while self.budget > 0 and self.chance.random() < 0.3:
                self.statement(_Exits(may_return=False))
        if shape == "tests first":
            self.lines.append(f"OpBranch {header}")
        else:
            self.fork(is_more if self.chance.random() < 0.8 else "%false", header, merge)
        self.enter(merge)
