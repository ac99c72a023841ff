"""What every stage provides."""

from collections.abc import Iterator

from spirvkit._internal.verify.inputs.data import Data
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.job import Binding, Dispatch, Draw, Outcome, Shader
from spirvkit._internal.verify.shaders.program import Entry


class Stage:
    """Built from the original module; `shaders` then prepares either module of the pair."""

    runtime_length = 256
    own_bindings = 0  # in set 0, from the free binding on
    computes_inputs = False  # in a stage before the shader

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        return (entry.shader(),)

    def work(self, data: Data) -> Dispatch | Draw:
        raise NotImplementedError

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        return ()

    def observe(self, outcome: Outcome) -> Iterator[Observation]:
        return iter(())
