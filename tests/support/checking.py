"""An observer that holds every run of the tests to what the passes promise."""

from spirvkit._internal.check.ir.invariants import check
from spirvkit._internal.driver.observers import Observer


class Checking(Observer):
    def after_pass(self, name, changed, module, context):
        try:
            check(module)
        except Exception as error:
            raise AssertionError(f"after {name}: {error}") from error

    def at_skip(self, what, module, context):
        """A trigger may leave out only a pass that would have done and said nothing."""
        said = len(context.report.diagnostics), len(context.obstacles())
        records = len(context.report.passes)
        assert not what.run(module, context), f"the trigger of {what.name} misses work"
        assert said == (len(context.report.diagnostics), len(context.obstacles())), what.name
        del context.report.passes[records:]


class CheckingChanges(Observer):
    """Quicker, for thousands of runs."""

    def after_pass(self, name, changed, module, context):
        if changed:
            Checking().after_pass(name, changed, module, context)
