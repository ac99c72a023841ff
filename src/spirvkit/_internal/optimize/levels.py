"""Which passes `-O` and `-Os` run, and in what order. They differ in what the passes find worthwhile."""

from collections.abc import Sequence
from typing import Final

from spirvkit._internal.contract import Pass
from spirvkit._internal.optimize.cleanup.dce import dce, remove_dead_code, remove_dead_globals
from spirvkit._internal.optimize.cleanup.dead_members import dead_members
from spirvkit._internal.optimize.cleanup.dedupe import dedupe
from spirvkit._internal.optimize.cleanup.prune_resources import prune_resources
from spirvkit._internal.optimize.cleanup.strip import strip_debug, strip_nonsemantic
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.optimize.control.hoist import hoist_invariants
from spirvkit._internal.optimize.control.if_convert import if_convert
from spirvkit._internal.optimize.control.simplify_cfg import shorten_loops, simplify_cfg
from spirvkit._internal.optimize.control.unroll import unroll
from spirvkit._internal.optimize.functions.constant_calls import inline_constant_calls
from spirvkit._internal.optimize.functions.inline import inline_functions
from spirvkit._internal.optimize.functions.parameters import simplify_parameters
from spirvkit._internal.optimize.memory.copy_arrays import copy_arrays
from spirvkit._internal.optimize.memory.forward_memory import forward_memory
from spirvkit._internal.optimize.memory.private_to_local import private_to_local
from spirvkit._internal.optimize.memory.promote import promote
from spirvkit._internal.optimize.memory.split_aggregates import split_aggregates
from spirvkit._internal.optimize.memory.unread import remove_unread_memory
from spirvkit._internal.optimize.values.construct_composites import construct_composites
from spirvkit._internal.optimize.values.dead_lanes import dead_lanes
from spirvkit._internal.optimize.values.fast_math import fast_math
from spirvkit._internal.optimize.values.fuse_bools import fuse_bools
from spirvkit._internal.optimize.values.pack_lanes import pack_lanes
from spirvkit._internal.optimize.values.reassociate import reassociate
from spirvkit._internal.optimize.values.simplify import simplify
from spirvkit._internal.optimize.values.specialize import specialize
from spirvkit._internal.optimize.values.use_ranges import use_ranges
from spirvkit._internal.optimize.values.vectorize import vectorize
from spirvkit._internal.options import Options

OPENING: Final = (dedupe, inline_functions, remove_dead_globals, private_to_local)
# These feed each other, so they take turns until none finds anything or the rounds are used up.
REPEATED: Final = (
    simplify_parameters,
    split_aggregates,
    promote,
    simplify,
    forward_memory,
    copy_arrays,
    fuse_bools,
    dead_lanes,
    construct_composites,
    remove_dead_code,
    vectorize,
    simplify_cfg,
    if_convert,
    unroll,
)
MAX_ROUNDS: Final = 8
# These cost more or find less, so they get one turn, on code that is already simple.
LATE: Final = (
    inline_constant_calls,
    private_to_local,
    remove_unread_memory,
    reassociate,
    use_ranges,
    hoist_invariants,
)
FOR_SIZE: Final = (pack_lanes, simplify, remove_dead_code, remove_dead_globals, dead_members, dedupe)
CLOSING: Final = (remove_dead_code, shorten_loops, prune_resources, remove_dead_globals, trim_capabilities)
# These run only if an option or their name asks for them.
ON_REQUEST: Final = (dce, specialize, strip_debug, strip_nonsemantic, fast_math)

PASSES: Final = {each.name: each for each in (*OPENING, *REPEATED, *LATE, *FOR_SIZE, *CLOSING, *ON_REQUEST)}


def phases_of(options: Options) -> list[tuple[Sequence[Pass], int]]:
    """The passes of each phase, and the most rounds that they get."""
    late = (*LATE, fast_math) if options.fast_math else LATE
    last = (*FOR_SIZE, *CLOSING) if options.level == "Os" else CLOSING
    return [(OPENING, 1), (REPEATED, MAX_ROUNDS), (late, 1), (REPEATED, MAX_ROUNDS), (last, 1)]


def asked_for(options: Options) -> list[Pass]:
    """What the options ask for, whatever the level."""
    wishes = {
        specialize: bool(options.spec_constants) or options.freeze_spec_constants,
        strip_debug: options.strip_debug,
        strip_nonsemantic: options.strip_nonsemantic,
    }
    return [each for each, is_wanted in wishes.items() if is_wanted]
