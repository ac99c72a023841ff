"""`--help`, as argparse lays it out."""

import argparse
from functools import partial
from typing import Any

from spirvkit._internal.cli.parser import NEGATABLE, SUPPRESS, Parser, format_examples

_IN_ARGPARSE = {SUPPRESS: argparse.SUPPRESS, NEGATABLE: argparse.BooleanOptionalAction}


def print_help(parser: Parser) -> None:
    page = argparse.ArgumentParser(
        f"spirvkit {parser.command}",
        parser.usage,
        parser.description,
        format_examples(parser.examples),
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=34, width=100),
        add_help=False,
    )
    groups = {title: page.add_argument_group(title) for title in parser.titles}
    for each in parser.arguments:
        settings: dict[str, Any] = {
            key: _IN_ARGPARSE.get(value, value) if isinstance(value, str) else value
            for key, value in each.settings.items()
        }
        groups.get(each.group, page).add_argument(*each.names, **settings)
    page.print_help()
