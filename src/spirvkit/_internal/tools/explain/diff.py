"""The difference between two listings, by patience: lines that occur once on each side anchor it.

difflib alone takes quadratic time on a large shader with changes all over.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from difflib import SequenceMatcher
from typing import Final

_CONTEXT: Final = 2
_WIDEST_GAP: Final = 200  # between anchors, for matching the repeated lines in it


def diff(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    """Lines marked "-", "+" or " ". Unchanged lines far from any change give way to one "@"."""
    marked: list[tuple[str, str]] = []
    old = new = 0
    for old_end, new_end in [*_anchors(before, after), (len(before), len(after))]:
        if old < old_end or new < new_end:
            marked += _gap(before[old:old_end], after[new:new_end])
        marked += [(" ", line) for line in before[old_end : old_end + 1]]
        old, new = old_end + 1, new_end + 1
    changes = [index for index, (mark, _) in enumerate(marked) if mark != " "]
    near = {index + offset for index in changes for offset in range(-_CONTEXT, _CONTEXT + 1)}
    return [
        entry if index in near else ("@", "")
        for index, entry in enumerate(marked)
        if index in near or index + 1 in near
    ]


def matches(
    before: list[str], after: list[str], rough_before: list[str], rough_after: list[str]
) -> list[tuple[int, int]]:
    """The positions of lines that correspond: the anchors, and between them those that are roughly alike."""
    found: list[tuple[int, int]] = []
    old = new = 0
    for old_end, new_end in [*_anchors(before, after), (len(before), len(after))]:
        for mark, _ in _gap(rough_before[old:old_end], rough_after[new:new_end]):
            if mark == " ":
                found.append((old, new))
            old, new = old + (mark != "+"), new + (mark != "-")
        found.append((old_end, new_end))
        old, new = old_end + 1, new_end + 1
    return found[:-1]


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The longest rising sequence of the positions, on both sides, of lines that are unique on both."""
    old_counts, new_counts = Counter(before), Counter(after)
    positions = {line: index for index, line in enumerate(after) if new_counts[line] == 1 == old_counts[line]}
    pairs = [(index, positions[line]) for index, line in enumerate(before) if line in positions]
    tops: list[int] = []
    lengths: list[int] = []  # of the longest sequence that ends in each pair
    for _, position in pairs:
        pile = bisect_left(tops, position)
        tops[pile : pile + 1] = [position]
        lengths.append(pile + 1)
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(pairs[::-1], lengths[::-1], strict=True):
        if length == len(tops) - len(chosen):
            chosen.append(pair)
    return chosen[::-1]


def _gap(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    if before == after:
        return [(" ", line) for line in before]
    if max(len(before), len(after)) > _WIDEST_GAP:
        head = _alike(before, after)
        tail = _alike(before[head:][::-1], after[head:][::-1])
        middles = [each[head : len(each) - tail] for each in (before, after)]
        middle = _replaced(*middles) if max(map(len, middles)) > _WIDEST_GAP else _gap(*middles)
        return [
            *[(" ", line) for line in before[:head]],
            *middle,
            *[(" ", line) for line in before[len(before) - tail :]],
        ]
    marked: list[tuple[str, str]] = []
    for tag, old, old_end, new, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if tag == "equal":
            marked += [(" ", line) for line in before[old:old_end]]
        else:
            marked += _replaced(before[old:old_end], after[new:new_end])
    return marked


def _alike(before: list[str], after: list[str]) -> int:
    """How many lines are the same at the start."""
    pairs = enumerate(zip(before, after, strict=False))
    return next((at for at, (old, new) in pairs if old != new), min(len(before), len(after)))


def _replaced(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    return [("-", line) for line in before] + [("+", line) for line in after]
