"""List the passes that --passes can name."""

from spirvkit._internal.cli.files import printing
from spirvkit._internal.cli.parser import Arguments, Parser
from spirvkit._internal.passes.registry import nameable_passes

EXAMPLES = """
spirvkit passes
spirvkit opt shader.spv --passes dedupe,dce -o small.spv
"""


def configure(parser: Parser) -> None:
    """It takes no arguments."""


def run(arguments: Arguments) -> int:
    passes = {each.name: each for each in nameable_passes()}
    width = max(map(len, passes)) + 2
    with printing():
        for name, each in sorted(passes.items()):
            print(f"{name:{width}}{each.summary}")
    return 0
