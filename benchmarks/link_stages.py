"""What --link-stages and --pack-varyings save on the vertex and fragment pairs of a folder.

    python benchmarks/link_stages.py FOLDER [--verify]

Pairs are files such as sky.vert.spv and sky.frag.spv. All are optimized with -O --strip-debug. --verify
draws with each result, laid out as its report says and under the validation layer.
"""

import argparse
from collections import Counter
from pathlib import Path

import spirvkit
from measuring import count_instructions
from spirvkit._internal.analysis.stage_variables import location_count, stage_parts
from spirvkit._internal.binary.reader import read
from spirvkit._internal.spec.enums import StorageClass
from tally import Tally, invalidity
from webgpu_reach import pairs_among

MODES = {"apart": {}, "linked": {"link_stages": True}, "packed": {"pack_varyings": True}}


def locations(vertex):
    module = read(vertex)
    parts = [
        each for each in stage_parts(module.entry_points[0], StorageClass.Output) if each.location is not None
    ]
    return len({each.location + at for each in parts for at in range(location_count(each.type))})


def complaints(verifier, before, after, **how):
    verifier.messages.clear()
    result = verifier.verify_picture(before, after, search_time=0, **how)
    return result, {each.partition(":")[0]: each for each in verifier.messages}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verify", action="store_true")
    arguments = parser.parse_args()
    tally, totals = Tally(), {mode: Counter() for mode in MODES}
    with spirvkit.Verifier(validate=True) as verifier:
        for paths in pairs_among(dict.fromkeys(sorted(arguments.folder.rglob("*.spv")))):
            name, sources = paths[0].name, [each.read_bytes() for each in paths]
            try:
                results = {
                    mode: spirvkit.optimize_pipeline(sources, spirvkit.Options(strip_debug=True, **fields))
                    for mode, fields in MODES.items()
                }
            except spirvkit.LinkError as error:
                tally.record("fit", name, str(error))
                continue
            tally.record("fit", name, None)
            for mode, stages in results.items():
                binaries = [each.data for each in stages]
                totals[mode]["bytes"] += sum(map(len, binaries))
                totals[mode]["instructions"] += sum(count_instructions(each)[1] for each in binaries)
                totals[mode]["locations"] += locations(binaries[0])
                faults = [
                    invalidity(each, "--target-env", "vulkan1.3", "--scalar-block-layout")
                    for each in binaries
                ]
                tally.record(f"{mode} valid", name, faults[0] or faults[1])
                if arguments.verify and mode != "apart":
                    result, said = complaints(
                        verifier, sources, binaries, reports=[each.report for each in stages]
                    )
                    is_comparable = result.verdict != "not comparable"
                    tally.record(f"{mode} comparable", name, None if is_comparable else result.reason)
                    if is_comparable:
                        tally.record(f"{mode} same", name, None if result else result.reason)
                        own = complaints(verifier, sources, sources)[1] if said else {}
                        new = [message for kind, message in said.items() if kind not in own]
                        tally.record(f"{mode} with no new complaint", name, new[0] if new else None)
    tally.show()
    for mode, total in totals.items():
        print(mode, *[f"{count:,} {what}" for what, count in total.items()], sep=", ")


if __name__ == "__main__":
    main()
