"""Reading a command line, with one-line errors and advice on the flags of other tools.

Arguments are declared as for argparse, which writes the help. It does not do the reading, since importing it
and telling it of the flags takes longer than optimizing a small shader.
"""

from __future__ import annotations

from types import SimpleNamespace

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any, Final

Arguments = SimpleNamespace

SUPPRESS: Final = "suppress"  # as a default, no attribute; as the help, no mention
NEGATABLE: Final = "negatable"  # the action of a switch that also has a `--no-` form

_SWITCHES: Final = ("store_true", "store_const", NEGATABLE, "help")


class Argument:
    """A flag under all its names, or a positional."""

    def __init__(self, names: tuple[str, ...], settings: dict[str, Any], group: str) -> None:
        self.names = names
        self.settings = settings
        self.group = group
        self.action: str = settings.get("action", "store")
        self.is_flag = names[0].startswith("-")
        self.takes_value = self.action not in _SWITCHES
        self.label: str = "/".join(names) if self.is_flag else settings.get("metavar", names[0])
        longest = next((each for each in names if each.startswith("--")), names[0])
        self.dest: str = settings.get("dest") or longest.lstrip("-").replace("-", "_")
        self.default = settings.get("default", False if self.action == "store_true" else None)
        self.count: int | str | None = settings.get("nargs")
        self.fewest = self.count if isinstance(self.count, int) else int(self.count in (None, "+"))


class Group:
    """A section of the help."""

    def __init__(self, parser: Parser, title: str) -> None:
        self.title = title
        self._parser = parser

    def add_argument(self, *names: str, **settings: Any) -> None:
        self._parser.declare(Argument(names, settings, self.title))


class Parser:
    def __init__(self, command: str, description: str | None, examples: str) -> None:
        self.command = command
        self.description = description
        self.examples = examples
        self.usage: str | None = None
        self.titles: list[str] = []
        self.arguments: list[Argument] = []
        self.flags: dict[str, Argument] = {}
        self._defaults: dict[str, Any] = {}
        self.add_argument(
            "-h", "--help", action="help", default=SUPPRESS, help="show this help message and exit"
        )

    def add_argument(self, *names: str, **settings: Any) -> None:
        self.declare(Argument(names, settings, ""))

    def add_argument_group(self, title: str) -> Group:
        self.titles.append(title)
        return Group(self, title)

    def set_defaults(self, **defaults: Any) -> None:
        self._defaults.update(defaults)

    def declare(self, argument: Argument) -> None:
        self.arguments.append(argument)
        for name in argument.names if argument.is_flag else ():
            self.flags[name] = argument
            if argument.action == NEGATABLE:
                self.flags["--no-" + name[2:]] = argument

    def parse(self, words: list[str]) -> Arguments:
        """Files and flags may come in any order, as they may for the SPIRV-Tools."""
        end = words.index("--") if "--" in words else len(words)
        pending = (self._translated(words[:end]) if self._unknown_flags(words[:end]) else words[:end])[::-1]
        given: dict[str, Any] = {}
        files = []
        while pending:
            word = pending.pop()
            if _is_flag(word):
                self._take_flag(word, pending, given)
            else:
                files.append(word)
        self._take_positionals(files + words[end + 1 :], given)
        missing = [each.label for each in self.arguments if _is_required(each) and each.dest not in given]
        if missing:
            raise self._error(f"the following arguments are required: {', '.join(missing)}")
        defaults = {each.dest: each.default for each in self.arguments if each.default is not SUPPRESS}
        return Arguments(**defaults | self._defaults | given)

    def _take_flag(self, word: str, pending: list[str], given: dict[str, Any]) -> None:
        name, attached = self._split(word)
        flag = self.flags.get(name)
        if flag is None:
            raise self._error(f"unrecognized arguments: {word}")
        if not flag.takes_value:
            if attached:
                raise self._error(f"argument {flag.label}: it takes no value")
            given[flag.dest] = self._switched(flag, name)
            return
        while len(attached) < flag.fewest and pending and not _is_flag(pending[-1]):
            attached.append(pending.pop())
        if len(attached) < flag.fewest:
            wanted = "one argument" if flag.fewest == 1 else f"{flag.fewest} arguments"
            raise self._error(f"argument {flag.label}: expected {wanted}")
        value = self._value(flag, attached)
        if flag.action != "store":
            earlier = given.get(flag.dest, [])
            value = [*earlier, value] if flag.action == "append" else [*earlier, *value]
        given[flag.dest] = value

    def _split(self, word: str) -> tuple[str, list[str]]:
        """The flag, and the value that is attached to it as in `--emit=c` or `-j4`."""
        name, equals, value = word.partition("=")
        if name not in self.flags and word[:2] in self.flags and self.flags[word[:2]].takes_value:
            return word[:2], [word[2:]]
        return name, [value] if equals else []

    def _switched(self, flag: Argument, name: str) -> object:
        if flag.action == "help":
            from spirvkit._internal.cli.helping import print_help

            print_help(self)
            raise SystemExit(0)
        return flag.settings["const"] if flag.action == "store_const" else name in flag.names

    def _take_positionals(self, words: list[str], given: dict[str, Any]) -> None:
        positionals = [each for each in self.arguments if not each.is_flag]
        for number, each in enumerate(positionals):
            spare = len(words) - sum([later.fewest for later in positionals[number + 1 :]])
            most = len(words) if each.count in ("*", "+") else max(each.fewest, 1)
            count = max(each.fewest, min(spare, most))
            if count <= len(words) and (count > 0 or each.count == "*"):
                given[each.dest] = self._value(each, words[:count])
            words = words[count:]
        if words:
            raise self._error(f"unrecognized arguments: {' '.join(words)}")

    def _value(self, argument: Argument, words: list[str]) -> Any:
        read = argument.settings.get("type", str)
        try:
            values = [read(each) for each in words]
        except UsageError as error:
            raise self._error(f"argument {argument.label}: {error}") from None
        except ValueError:
            raise self._error(f"argument {argument.label}: invalid value: {' '.join(words)!r}") from None
        return values[0] if argument.count in (None, "?") else values

    def _error(self, message: str) -> UsageError:
        return UsageError(f"{message}; see `spirvkit {self.command} --help`")

    def _translated(self, words: list[str]) -> list[str]:
        from spirvkit._internal.cli import foreign_flags, spirv_opt

        if self.command in ("opt", "link"):
            words = spirv_opt.translate(words)
        for flag in self._unknown_flags(words):
            raise UsageError(foreign_flags.advice(self.command, flag, list(self.flags)))
        return words

    def _unknown_flags(self, words: list[str]) -> list[str]:
        names = [self._split(word)[0] for word in words if word[:1] == "-" and word.lstrip("-")[:1].isalpha()]
        return [name for name in names if name not in self.flags]


def _is_flag(word: str) -> bool:
    """`-` is a standard stream, and `-1.5` a number."""
    return word[:1] == "-" and word != "-" and not word[1:].replace(".", "", 1).isdecimal()


def _is_required(argument: Argument) -> bool:
    return bool(argument.settings.get("required")) if argument.is_flag else argument.fewest > 0


def format_examples(examples: str) -> str:
    return "examples:\n" + "\n".join("  " + line for line in examples.strip().splitlines())
