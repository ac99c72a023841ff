"""Which passes run, and in what order: for a target, and for a list of names.

The legalizers are imported late, since a plain run needs none of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from spirvkit._internal.contract import Fact, Pass
from spirvkit._internal.errors import InternalError, UsageError
from spirvkit._internal.optimize import levels
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.options import Options, OwnPass

WHOLE_LEVEL: Final = "O"  # in a list of passes, all that the level runs

Step = Pass | OwnPass | None  # None stands for the whole level


def all_passes() -> dict[str, Pass]:
    """Every pass that can be named."""
    from spirvkit._internal.edit.interfaces import complete_interfaces
    from spirvkit._internal.edit.local_handles import localize_handles
    from spirvkit._internal.legalize.aborts.lower import lower_aborts
    from spirvkit._internal.legalize.bounds.guards import check_bounds, robust_access
    from spirvkit._internal.legalize.control.structurize import structurize
    from spirvkit._internal.legalize.declarations import (
        flatten_descriptor_arrays,
        free_locations,
        locate_members,
    )
    from spirvkit._internal.legalize.generic.infer import infer_storage_classes
    from spirvkit._internal.legalize.interlocks import merge_interlocks
    from spirvkit._internal.legalize.layout.legalize import buffer_to_uniform
    from spirvkit._internal.legalize.offsets import make_offsets_constant
    from spirvkit._internal.legalize.pointers.legalize import legalize_pointers
    from spirvkit._internal.stages.layouts import describe_layouts
    from spirvkit._internal.stages.moving import move_bindings, rename_entries
    from spirvkit._internal.webgpu import route

    others = (
        infer_storage_classes,
        structurize,
        robust_access,
        check_bounds,
        lower_aborts,
        buffer_to_uniform,
        legalize_pointers,
        make_offsets_constant,
        merge_interlocks,
        flatten_descriptor_arrays,
        locate_members,
        free_locations,
        localize_handles,
        complete_interfaces,
        rename_entries,
        move_bindings,
        describe_layouts,
        *route.OPENING,
        *route.LOWERING,
        *route.AGREEMENT,
    )
    return {**levels.PASSES, **{each.name: each for each in others}}


def pass_named(name: str) -> Pass | None:
    if name == WHOLE_LEVEL:
        return None
    found = levels.PASSES.get(name) or all_passes().get(name)
    if found is None:
        raise UsageError(f"unknown pass {name!r}; `spirvkit passes` lists them")
    return found


def wanted_steps(options: Options) -> list[Step]:
    """The level or the named passes, each of these after the passes that it needs."""
    for name in options.disable_passes:
        if name not in levels.PASSES:
            raise UsageError(f"no level runs a pass {name!r}; `spirvkit passes` lists them")
    if options.passes is None:
        return [] if options.level == "O0" else [None]
    steps: list[Step] = []
    facts: set[Fact] = set()
    for wanted in options.passes:
        step = pass_named(wanted) if isinstance(wanted, str) else wanted
        if isinstance(step, Pass) and step.name not in levels.PASSES:
            needed = _with_what_it_needs(step, facts)
            facts = facts_after(needed, facts)
            steps += needed
        else:
            facts = set()  # an optimizing pass, or the user's, promises to keep none
            steps.append(step)
    return steps


def _with_what_it_needs(wanted: Pass, facts: set[Fact]) -> list[Pass]:
    """The longest route has a provider of every fact before each pass that requires it."""
    from spirvkit._internal.legalize.facts import LEGAL_LAYOUT, TARGET_VERSION
    from spirvkit._internal.legalize.layout.legalize import legalize_uniforms
    from spirvkit._internal.legalize.version import lower_version
    from spirvkit._internal.webgpu import route

    order = (*route.LOWERING, *route.AGREEMENT)
    lasting = facts.difference(*[each.spoils for each in order])
    missing = set(wanted.requires) - lasting
    needed = [wanted]
    for each in reversed(order[: order.index(wanted)]) if missing else ():
        if not missing.isdisjoint(each.provides):
            needed.insert(0, each)
            missing = missing.difference(each.provides).union(set(each.requires) - lasting)
    menders = {TARGET_VERSION: lower_version, LEGAL_LAYOUT: legalize_uniforms}  # of what validity needs
    left = facts_after(needed, {*facts, *menders})
    return [*needed, *[mender for fact, mender in menders.items() if fact not in left]]


def facts_after(route: Sequence[Pass], facts: set[Fact]) -> set[Fact]:
    """What holds at the end of a route. It is a fault if a pass comes before what it requires."""
    for each in route:
        for fact in each.requires:
            if fact not in facts:
                raise InternalError(f"the pass {each.name} needs a module in which {fact}")
        facts = facts.difference(each.spoils).union(each.provides)
    return facts


def opening_route(options: Options) -> Sequence[Pass]:
    """The passes that come before any optimizing."""
    passes: list[Pass] = []
    if options.rename_entries:
        from spirvkit._internal.stages.moving import rename_entries

        passes.append(rename_entries)
    if options.target_env == "webgpu":
        from spirvkit._internal.webgpu import route
        from spirvkit._internal.wgsl.source_names import hint_names

        passes += [*route.OPENING, *[hint_names] * (options.emit == "wgsl" and not options.strip_debug)]
    return passes


def target_route(options: Options) -> Sequence[Pass]:
    """The passes that make an optimized module legal for the target."""
    if options.target_env == "webgpu":
        from spirvkit._internal.webgpu import route

        return route.FOR_WGSL if options.emit == "wgsl" else route.FOR_SPIRV
    if options.target_env is None and not options.buffer_to_uniform:
        return ()

    from spirvkit._internal.legalize.layout.legalize import buffer_to_uniform, legalize_uniforms
    from spirvkit._internal.legalize.pointers.legalize import avoid_variable_pointers
    from spirvkit._internal.legalize.version import lower_version
    from spirvkit._internal.legalize.vulkan_check import refuse_kernels
    from spirvkit._internal.legalize.vulkan_rules import follow_vulkan_rules

    if options.target_env is None:
        return (buffer_to_uniform,)
    # Trimming comes early, so that a capability which nothing needs gets no module refused.
    legalizing = (
        avoid_variable_pointers,
        trim_capabilities,
        lower_version,
        follow_vulkan_rules,
        legalize_uniforms,
    )
    if not options.emulate:
        return (refuse_kernels, *legalizing)

    from spirvkit._internal.legalize.numbers.dot_products import emulate_dot_products
    from spirvkit._internal.legalize.numbers.emulate import emulate_numbers, isolate_numbers

    return (refuse_kernels, emulate_dot_products, isolate_numbers, *legalizing, emulate_numbers)


def joint_route(options: Options) -> Sequence[Pass]:
    """The passes that make the legal stages of one pipeline fit together."""
    if options.target_env == "webgpu":
        from spirvkit._internal.webgpu import route

        return route.AGREEMENT

    from spirvkit._internal.stages.layouts import describe_layouts
    from spirvkit._internal.stages.moving import move_bindings

    return (move_bindings, describe_layouts)
