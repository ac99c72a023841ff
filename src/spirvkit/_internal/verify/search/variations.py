"""New rounds for a search to try: drawn afresh, or made from earlier ones."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from spirvkit._internal.verify.inputs.data import MORE_ROOM, PROFILES, ROOM, Knob, Span
from spirvkit._internal.verify.inputs.scenario import Round
from spirvkit._internal.verify.instrument.probing.readings import Event
from spirvkit._internal.verify.search.knobs import Knobs
from spirvkit._internal.verify.search.trials import Trial

_SCALES = (32, 128, 8, 512)
_PROFILES = (PROFILES[1], PROFILES[0], PROFILES[1], PROFILES[4], PROFILES[3])
_CROWDED = 0.2  # the share of stores that survive
_FIRST_DRAW = 100  # beyond those of the fixed rounds


class Variations:
    def __init__(self, knobs: Knobs, generator: random.Random, is_compute: bool) -> None:
        self.knobs, self.generator = knobs, generator
        self._room = ROOM * is_compute
        self._draws = count(_FIRST_DRAW)

    def fresh(self, start: Round, number: int | None = None) -> Round:
        """`number` picks the ranges."""
        if number is None:
            number = self.generator.randrange(len(_SCALES) * len(_PROFILES))
        scale, profile = _SCALES[number % len(_SCALES)], _PROFILES[number % len(_PROFILES)]
        drawn = {knob: self.knobs.draw(knob, self.generator, scale) for knob in self.knobs.all}
        turns = {knob: span for knob, span in drawn.items() if span}
        return Round(next(self._draws), profile, start.setting, turns, self._room)

    def varied(self, start: Round, knobs: Sequence[Knob] = ()) -> Round:
        """With other values for a few of these knobs, or of all if there are none."""
        generator, knobs = self.generator, knobs or self.knobs.all
        for knob in generator.sample(knobs, min(generator.choice((1, 1, 2, 3)), len(knobs))):
            start = start.turned(knob, self.knobs.vary(knob, start.turns, generator))
        return start

    def redrawn(self, start: Round) -> Round:
        """With the same sizes and modes, but other contents."""
        return replace(
            start,
            draw=next(self._draws),
            profile=self.generator.choice(PROFILES),
            room=max(start.room, self._room),
        )

    def enlarged(self, start: Round) -> Round:
        return replace(self.varied(start), room=MORE_ROOM)

    def repaired(self, parent: Trial) -> Round:
        """A round like this one, but perhaps without one of its flaws."""
        generator, start = self.generator, parent.round
        choice = generator.random()
        if choice < 0.1:
            return self.fresh(start)
        is_too_large = not parent.reading.is_finished or (
            parent.spread < _CROWDED and generator.random() < 0.4
        )
        if is_too_large and choice < 0.7:
            return self._shrunk(start)
        if parent.faults and choice < 0.7:
            fault = generator.choice(parent.faults)
            if fault.event is Event.OVERRUN and start.room < MORE_ROOM and generator.random() < 0.25:
                return replace(start, room=ROOM if start.room < ROOM else MORE_ROOM)
            return self.varied(start, self.knobs.behind(fault.operands))
        if parent.spread < 1 and choice < 0.9:
            return self.varied(start, self.knobs.behind(self.knobs.addresses))
        return self.varied(start)

    def _shrunk(self, start: Round) -> Round:
        for knob, span in start.turns.items():
            if self.knobs.is_bound(knob) and self.generator.random() < 0.6:
                start = start.turned(knob, Span.of(math.isqrt(abs(int(span.high)))))
        return start
