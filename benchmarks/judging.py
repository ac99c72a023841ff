"""Judging a rewritten module against its original, with spirv-val and by running both."""

import spirvkit
from tally import invalidity

ENVIRONMENTS = ["vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3", "vulkan1.4"]


def judge(tally, verifier, name, original, rewrite):
    """Gives the result, if it is valid. A module that is not for Vulkan does not count."""
    choices = [("--target-env", each, "--scalar-block-layout") for each in ENVIRONMENTS]
    flags = next((each for each in choices if invalidity(original, *each) is None), None)
    if flags is None:
        return None
    try:
        result = rewrite().data
        fault = invalidity(result, *flags)
    except spirvkit.Error as error:
        fault = f"refused: {error}"
    tally.record("valid", name, fault)
    if fault is not None:
        return None
    comparison = verifier.verify(original, result)
    is_comparable = comparison.verdict != "not comparable"
    tally.record("comparable", name, None if is_comparable else comparison.reason.rpartition(": ")[2])
    if is_comparable:
        tally.record("same", name, None if comparison else comparison.reason)
    return result
