"""List the passes that --passes can name."""

from argparse import ArgumentParser, Namespace

from spirvkit._internal.cli.files import printing
from spirvkit._internal.passes.registry import nameable_passes

EXAMPLES = """
spirvkit passes
spirvkit opt shader.spv --passes dedupe,dce -o small.spv
"""


def configure(parser: ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: Namespace) -> int:
    passes = {each.name: each for each in nameable_passes()}
    width = max(map(len, passes)) + 2
    with printing():
        for name, each in sorted(passes.items()):
            print(f"{name:{width}}{each.summary}")
    return 0
