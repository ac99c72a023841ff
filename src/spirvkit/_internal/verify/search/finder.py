"""Choosing the rounds in which an entry point is compared."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.job import Run
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, op
from spirvkit._internal.verify.inputs.data import FLOAT_BITS, LARGE, PROFILES
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.inputs.specialization import Setting
from spirvkit._internal.verify.instrument.coverage import positions
from spirvkit._internal.verify.instrument.dataflow import COMPARISONS
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.search.search import HARMFUL, Finding, Search

_ROUNDS_PER_VARIATION = 3
_REMEMBERED = 4
_SMALL_MODULE = 3000  # bytes


class Finder:
    """It remembers its last searches, since one module is often compared with many.

    A driver `is_contained` if its hangs and crashes end with its process. Those of a GPU hit all its users.
    """

    def __init__(self, run: Run, is_contained: bool) -> None:
        self.run, self.is_contained = run, is_contained
        self._found: dict[object, list[Finding]] = {}

    def find(
        self, scenario: Scenario, entry: Entry, settings: Sequence[Setting], seconds: float
    ) -> Iterator[Finding]:
        """Lazily: most differences show in the first rounds, before there is any need to search."""
        fixed = _fixed_rounds(entry, settings)
        functions = reachable_functions([entry.entry_point.function])
        code = [each for function in functions for each in function.instructions()]
        if entry.info.stage != "compute" and not entry.unset and not any(map(_needs_probes, code)):
            blocks = positions(entry.runnable.module, {block for each in functions for block in each.blocks})
            yield from (Finding(each, blocks=blocks) for each in fixed)
            return
        first = scenario.job(
            (entry.earlier.shader(), entry.shader()) if entry.earlier else (entry.shader(),), fixed[0]
        )
        key = (
            first,
            scenario.seed,
            repr(scenario.stated),
            tuple(scenario.given_keys),
            tuple(settings),
            seconds,
        )
        if key in self._found:
            yield from self._found[key]
            return
        found = []
        for finding in Search(scenario, entry, self.run, self.is_contained).run(fixed, seconds):
            found.append(finding)
            yield finding
        if len(self._found) == _REMEMBERED:
            del self._found[next(iter(self._found))]
        self._found[key] = found

    def glance(self, scenario: Scenario, entry: Entry, setting: Setting) -> Finding:
        """Just the first round. A small module is quicker to probe than to catch in an endless loop."""
        round = Round(0, PROFILES[0], setting)
        is_worth_probing = bool(entry.usage.steering) and len(entry.runnable.code) < _SMALL_MODULE
        search = cache(partial(Search, scenario, entry, self.run, self.is_contained))
        if (is_worth_probing or not self.is_contained) and not search().admits(round):
            raise CannotRunError(f"the first module {HARMFUL}")
        if not entry.unset:
            return Finding(round)
        return Finding(
            round, undefined="what nothing has set", with_junk=lambda junk: search().with_junk(round, junk)
        )


def _needs_probes(instruction: Instruction) -> bool:
    """Whether the data decides if some code runs, if its results survive, or if they are defined."""
    opcode = instruction.op
    if opcode in (*effects.INTEGER_DIVISIONS, op.VectorExtractDynamic, op.VectorInsertDynamic):
        return not constants.is_scalar(instruction.operands[-1])
    if effects.is_access_chain(opcode):
        return not all(map(constants.is_scalar, instruction.indices))
    return opcode in COMPARISONS or (effects.is_terminator(opcode) and not effects.is_return(opcode))


def _fixed_rounds(entry: Entry, settings: Sequence[Setting]) -> list[Round]:
    defaults, *variations = settings
    plan = [(profile, defaults) for profile in PROFILES]
    plan += [(FLOAT_BITS, defaults)] * entry.usage.reinterprets
    plan += [(LARGE, defaults)] * entry.usage.is_precise * _ROUNDS_PER_VARIATION
    plan += [(profile, setting) for setting in variations for profile in PROFILES[:_ROUNDS_PER_VARIATION]]
    return [Round(draw, profile, setting) for draw, (profile, setting) in enumerate(plan)]
