"""Observers that hold the runs of the tests to what the passes promise."""

from spirvkit._internal.check.facts import applies, contradictions
from spirvkit._internal.check.ir.invariants import check
from spirvkit._internal.driver.observers import Observer
from spirvkit._internal.driver.plan import OPTIMIZED
from spirvkit._internal.passes.registry import PASSES


def _check_invariants(name, module):
    try:
        check(module)
    except Exception as error:
        raise AssertionError(f"after {name}: {error}") from error


class CheckingFacts(Observer):
    """All that was given holds after each pass. So a need holds before a pass if it was given."""

    def __init__(self):
        self._is_lowering = False  # until then the user chooses the passes, in any order
        self._given = {}  # whether each was seen to hold of the module as it is

    def at_mark(self, mark, module, context):
        if mark is OPTIMIZED:
            self._is_lowering, self._given = True, {}

    def at_skip(self, what, module, context):
        self._given |= dict.fromkeys(what.gives, False)

    def after_pass(self, name, changed, module, context):
        if not self._is_lowering:
            return
        what, target = PASSES[name], context.target
        lacking = [each for each in what.needs if each not in self._given and applies(each, target)]
        assert lacking == [], f"before {name}"
        self._given |= dict.fromkeys(what.gives, False)
        for fact, was_seen in self._given.items():
            if (changed or not was_seen) and applies(fact, target):
                found = contradictions(fact, module, target)
                assert not found, f"after {name}: {found[0]}"
                self._given[fact] = True


class Checking(CheckingFacts):
    def after_pass(self, name, changed, module, context):
        _check_invariants(name, module)
        super().after_pass(name, changed, module, context)

    def at_skip(self, what, module, context):
        """A trigger may leave out only a pass that would have done and said nothing."""
        super().at_skip(what, module, context)
        said = len(context.report.diagnostics), len(context.obstacles())
        records = len(context.report.passes)
        assert not what.run(module, context), f"the trigger of {what.name} misses work"
        assert said == (len(context.report.diagnostics), len(context.obstacles())), what.name
        del context.report.passes[records:]


class CheckingChanges(Observer):
    """Quicker, for thousands of runs."""

    def after_pass(self, name, changed, module, context):
        if changed:
            _check_invariants(name, module)
