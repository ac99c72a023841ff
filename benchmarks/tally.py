"""Judging rewritten modules against their originals, with spirv-val and by running both."""

import collections
import re
import subprocess

import spirvkit

ENVIRONMENTS = ["vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3", "vulkan1.4"]


def complaint(spirv, environment):
    command = ["spirv-val", "--target-env", environment, "--scalar-block-layout", "-"]
    done = subprocess.run(command, input=spirv, capture_output=True)
    return done.stderr.decode(errors="replace").partition("\n")[0] if done.returncode else None


class Tally:
    def __init__(self, verifier):
        self.verifier = verifier
        self.counts = collections.Counter()

    def judge(self, path, original, rewrite):
        """Count what becomes of a module, and print any fault. Gives the result, if there is one."""
        environment = next((each for each in ENVIRONMENTS if not complaint(original, each)), None)
        if environment is None:
            self.counts["not for Vulkan"] += 1
            return None
        try:
            result = rewrite().data
        except spirvkit.Error as error:
            return self._fault(path, "refused", error)
        if fault := complaint(result, environment):
            return self._fault(path, "invalid", fault)
        comparison = self.verifier.verify(original, result)
        if comparison.verdict == "different":
            return self._fault(path, "different", comparison)
        reason = re.sub(r"^.*: ", "", comparison.reason)  # without the entry point or the resource
        self.counts[f"valid, {comparison.verdict}{': ' + reason if reason else ''}"] += 1
        return result

    def _fault(self, path, outcome, detail):
        self.counts[outcome] += 1
        print(f"{path}: {detail}", flush=True)

    def show(self):
        for outcome, count in sorted(self.counts.items()):
            print(f"{count:6} {outcome}")
