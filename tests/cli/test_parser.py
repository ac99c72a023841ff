import pytest

from spirvkit import UsageError
from spirvkit._internal.cli.parser import NEGATABLE, Parser


def parsed(words):
    parser = Parser("try", None, "")
    parser.add_argument("first")
    parser.add_argument("second", nargs="?")
    parser.add_argument("-j", "--jobs", type=int)
    parser.add_argument("--each", action="append")
    parser.add_argument("--flip", action=NEGATABLE)
    parser.add_argument("-q", action="store_true")
    return {name: value for name, value in vars(parser.parse(words.split())).items() if value is not None}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a -j4 b", {"second": "b", "jobs": 4}),
        ("--jobs=4 a -j -5", {"jobs": -5}),
        ("a --each x=1 --each=y=2 --each -", {"each": ["x=1", "y=2", "-"]}),
        ("--flip a --no-flip", {"flip": False}),
        ("-q -- a -q", {"second": "-q", "q": True}),
    ],
)
def test_flags_and_files_come_in_any_order(words, expected):
    assert parsed(words) == {"first": "a", "q": False} | expected


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-q", "are required: first"),
        ("a b c", "unrecognized arguments: c"),
        ("a -j", "expected one argument"),
        ("a -j -q", "expected one argument"),
        ("a -j x", "-j/--jobs: invalid value: 'x'"),
        ("a --flip=no", "takes no value"),
    ],
)
def test_a_wrong_line_is_refused(words, complaint):
    with pytest.raises(UsageError, match=complaint):
        parsed(words)
