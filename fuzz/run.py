"""Fuzz one target of the interpreted build with atheris.

    python fuzz/run.py reader|assembler|pipeline FINDINGS CORPUS [SEEDS...] -max_total_time=1200

CORPUS collects the inputs that reach new code, and SEEDS are folders of small modules, or of assembly
for the assembler. The run goes on after a finding, and saves one input for each distinct one in FINDINGS.
"""

import importlib
import pkgutil
import random
import resource
import signal
import sys
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["spirvkit"]):
    import spirvkit
    from mutations import mutate_binary, mutate_text
    from targets import TARGETS

    # What is imported later, on demand, would not be instrumented.
    for module in pkgutil.walk_packages(spirvkit.__path__, "spirvkit."):
        if ".verify." not in module.name:
            importlib.import_module(module.name)

CPU_SECONDS_PER_INPUT = 5
MEMORY_BYTES = 2 << 30


class Hang(BaseException):
    pass


def main():
    name, findings, *libfuzzer_arguments = sys.argv[1:]
    Path(findings).mkdir(parents=True, exist_ok=True)

    def test(data):
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_PER_INPUT)
        try:
            TARGETS[name](data)
        except (Exception, Hang) as fault:
            path = Path(findings, f"{name}-{describe(fault)}")
            if not path.exists():
                path.write_bytes(data)
                print(f"FINDING {path}: {fault}", file=sys.stderr)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        if chance.random() < (0.05 if name == "pipeline" else 0.3):
            return atheris.Mutate(data, max_size)
        return (mutate_text if name == "assembler" else mutate_binary)(data, chance)[:max_size]

    signal.signal(signal.SIGVTALRM, raise_hang)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    atheris.Setup([sys.argv[0], "-mutate_depth=2", *libfuzzer_arguments], test, custom_mutator=mutate)
    atheris.Fuzz()


def raise_hang(*_):
    raise Hang


def describe(fault):
    """The kind of a fault and the two innermost places of its cause."""
    cause = fault.__cause__ or fault
    frames = traceback.extract_tb(cause.__traceback__)[-2:]
    return "-".join([type(cause).__name__, *[f"{Path(each.filename).stem}.{each.lineno}" for each in frames]])


if __name__ == "__main__":
    main()
