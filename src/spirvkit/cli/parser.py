"""argparse, with one-line errors, examples in the help, and advice on the flags of other tools."""

import argparse
from typing import NoReturn

from spirvkit.errors import UsageError


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None, examples: str) -> None:
        super().__init__(
            prog=f"spirvkit {command}",
            description=description,
            epilog=format_examples(examples),
            formatter_class=_Formatter,
            allow_abbrev=False,
        )
        self._command = command

    def parse(self, words: list[str]) -> argparse.Namespace:
        """Files and flags may come in any order, as they may for the SPIRV-Tools."""
        self._refuse_unknown_flags(words)
        if "--" in words:  # the intermixed parser loses it
            return self.parse_args(words)
        return self.parse_intermixed_args(words)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")

    def _refuse_unknown_flags(self, words: list[str]) -> None:
        known = self._option_string_actions
        for word in words[: words.index("--")] if "--" in words else words:
            flag = word.partition("=")[0]
            has_attached_value = flag[:2] in known and known[flag[:2]].nargs != 0  # as in -j4
            is_flag = flag.startswith("-") and flag.lstrip("-")[:1].isalpha()
            if is_flag and flag not in known and not has_attached_value:
                from spirvkit.cli.foreign_flags import advice

                raise UsageError(advice(self._command, flag, list(known)))


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """Has a fixed width, since asking the terminal would import shutil on every run."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=34, width=100)


def format_examples(examples: str) -> str:
    return "examples:\n" + "\n".join("  " + line for line in examples.strip().splitlines())
