"""argparse, with one-line errors, examples in the help, and advice on the flags of other tools."""

import argparse
from typing import NoReturn

from spirvkit._internal.base.errors import UsageError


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
        end = words.index("--") if "--" in words else len(words)
        mixed, files = words[:end], words[end:]
        if self._unknown_flags(mixed):
            mixed = self._translated(mixed)
        if files:  # the intermixed parser loses the "--"
            return self.parse_args(mixed + files)
        return self.parse_intermixed_args(mixed)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")

    def _translated(self, words: list[str]) -> list[str]:
        from spirvkit._internal.cli import foreign_flags, spirv_opt

        if self._command in ("opt", "link"):
            words = spirv_opt.translate(words)
        for flag in self._unknown_flags(words):
            raise UsageError(foreign_flags.advice(self._command, flag, list(self._option_string_actions)))
        return words

    def _unknown_flags(self, words: list[str]) -> list[str]:
        known = self._option_string_actions
        flags = [
            word.partition("=")[0] for word in words if word[:1] == "-" and word.lstrip("-")[:1].isalpha()
        ]
        valued = [flag for flag, action in known.items() if action.nargs != 0]
        return [flag for flag in flags if flag not in known and flag[:2] not in valued]  # as in -j4


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """Has a fixed width, since asking the terminal would import shutil on every run."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=34, width=100)


def format_examples(examples: str) -> str:
    return "examples:\n" + "\n".join("  " + line for line in examples.strip().splitlines())
