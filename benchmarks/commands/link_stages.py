"""What --link-stages and --pack-varyings save on the vertex and fragment pairs of a folder.

Pairs are files such as sky.vert.spv and sky.frag.spv. All are optimized with -O --strip-debug.
"""

from collections import Counter

import spirvkit
from benchmarks.arguments import add_folder, modules_in
from benchmarks.modules import function_instruction_count, stage_pairs
from benchmarks.tally import Tally
from testkit.tools import invalidity

MODES = {"apart": {}, "linked": {"link_stages": True}, "packed": {"pack_varyings": True}}


def location_count(data_type):
    if data_type.kind == "struct":
        return sum(location_count(each.type) for each in data_type.members)
    if data_type.kind in ("array", "matrix"):
        return data_type.count * location_count(data_type.element)
    is_wide = data_type.kind == "vector" and data_type.count > 2 and data_type.element.bits == 64
    return 2 if is_wide else 1


def locations(vertex):
    outputs = [each for each in spirvkit.reflect(vertex).entry_points[0].outputs if each.location is not None]
    return len({each.location + at for each in outputs for at in range(location_count(each.type))})


def complaints(verifier, before, after, **how):
    verifier.messages.clear()
    result = verifier.verify_picture(before, after, search_time=0, **how)
    return result, {each.partition(":")[0]: each for each in verifier.messages}


def record_picture(tally, verifier, mode, name, sources, stages):
    binaries, reports = zip(*stages, strict=True)
    result, said = complaints(verifier, sources, binaries, reports=reports)
    tally.record_comparison(name, result, prefix=f"{mode} and ")
    if result.verdict != "not comparable":
        own = complaints(verifier, sources, sources)[1] if said else {}
        new = [message for kind, message in said.items() if kind not in own]
        tally.record(f"{mode} with no new complaint", name, new[0] if new else None)


def add_arguments(parser):
    add_folder(parser)
    parser.add_argument(
        "--verify", action="store_true", help="draw as the reports say, under the validation layer"
    )


def run(arguments):
    modules = dict(modules_in(arguments))
    tally, totals = Tally(), {mode: Counter() for mode in MODES}
    with spirvkit.Verifier(validate=True) as verifier:
        for pair in stage_pairs(modules):
            name, sources = pair[0], [modules[each] for each in pair]
            try:
                results = {
                    mode: spirvkit.optimize_pipeline(sources, spirvkit.Options(strip_debug=True, **fields))
                    for mode, fields in MODES.items()
                }
            except spirvkit.LinkError as error:
                tally.record("fitting", name, str(error))
                continue
            tally.record("fitting", name, None)
            for mode, stages in results.items():
                binaries = [each.data for each in stages]
                totals[mode]["bytes"] += sum(map(len, binaries))
                totals[mode]["instructions"] += sum(map(function_instruction_count, binaries))
                totals[mode]["locations"] += locations(binaries[0])
                faults = [invalidity(each, "vulkan1.3", "--scalar-block-layout") for each in binaries]
                tally.record(f"{mode} and valid", name, faults[0] or faults[1])
                if arguments.verify and mode != "apart":
                    record_picture(tally, verifier, mode, name, sources, stages)
    tally.show()
    for mode, total in totals.items():
        print(mode, *[f"{count:,} {what}" for what, count in total.items()], sep=", ")
