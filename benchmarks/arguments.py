"""The arguments that several subcommands share, and what they stand for."""

import json
import random
import re
import sys
from pathlib import Path

import spirvkit


def add_folder(parser):
    parser.add_argument("folder", type=Path, help="searched for .spv files, at any depth")
    parser.add_argument("--only", default="", metavar="PATTERN", help="take the paths that match")
    parser.add_argument("--sample", type=int, metavar="N", help="take N files, the same in each run")


def paths_in(arguments):
    """Relative to the folder."""
    found = sorted(each.relative_to(arguments.folder) for each in arguments.folder.rglob("*.spv"))
    found = [each for each in found if re.search(arguments.only, str(each))]
    return sample(found, arguments.sample) or sys.exit(f"no modules in {arguments.folder}")


def modules_in(arguments):
    """The relative path and the bytes of each."""
    return ((name, (arguments.folder / name).read_bytes()) for name in paths_in(arguments))


def sample(paths, count):
    return paths if count is None or count >= len(paths) else sorted(random.Random(0).sample(paths, count))


def add_options(parser):
    parser.add_argument(
        "--options", type=json.loads, default={}, metavar="JSON", help="more keywords of Options"
    )
    parser.add_argument(
        "--allow", type=comma_list, action="extend", metavar="CODE,...", help="as for spirvkit opt"
    )


def options_from(arguments, **keywords):
    """What the command line says wins over the subcommand's own keywords."""
    allowed = {"allow": arguments.allow} if arguments.allow else {}
    return spirvkit.Options(**(keywords | arguments.options | allowed))


def add_device(parser):
    parser.add_argument("--device", help="a GPU's number, or part of its name")


def comma_list(text):
    return text.split(",")
