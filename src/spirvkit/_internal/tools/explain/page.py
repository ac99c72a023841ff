"""The page that `--explain` writes. It has no scripts, and loads nothing."""

from __future__ import annotations

from html import escape
from importlib.resources import files
from typing import Final

from spirvkit._internal.tools.explain import drawing
from spirvkit._internal.tools.explain.graph import Node
from spirvkit._internal.tools.explain.recorder import Recorder, Step

_MOST_DIFF_LINES: Final = 5000
_LONGEST_LINE: Final = 400
_TAGS: Final = {"-": "del", "+": "ins", " ": "span"}

_POLICY: Final = "default-src 'none'; style-src 'unsafe-inline'"
_COLUMNS: Final = (
    '<div class="step head"><span>Pass</span><span>Time</span><span>Bytes</span><span>Change</span></div>'
)
_ARROW: Final = (
    '<svg class="definitions"><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" '
    'markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></svg>'
)
_LEGEND: Final = (
    '<p class="legend"><b class="loop">loop header</b> <b class="selection">selection header</b> '
    '<i class="true">true</i> <i class="false">false</i> <i class="back">back edge</i> '
    "Point at a block to see its code.</p>"
)


def render(title: str, recorder: Recorder, error: str | None = None, wgsl: str = "") -> bytes:
    """`error` is what ended the run, if it did not finish. There must be at least one observation."""
    style = files("spirvkit._internal.tools.explain").joinpath("page.css").read_text("utf-8")
    steps = recorder.steps
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)} - spirvkit</title><style>{style}</style>{_ARROW}<h1>{escape(title)}</h1>",
        f"<p>{_totals(steps)}</p>",
        "" if error is None else f'<p class="error">{escape(error)}</p>',
        *[f'<p class="warning">{escape(warning)}</p>' for warning in recorder.report.warnings],
        f"<h2>WGSL</h2><pre>{escape(wgsl)}</pre>" if wgsl else "",
        "<h2>Passes</h2>",
        _COLUMNS,
        *[_step(step) for step in steps],
        "<h2>Control flow</h2>",
        _LEGEND,
        *_functions(recorder.graphs_before, recorder.graphs_after()),
    ]
    return "\n".join([*parts, "</html>", ""]).encode("utf-8", "replace")


def _totals(steps: list[Step]) -> str:
    if not steps:
        return "No pass ran."
    return (
        f"{steps[0].size_before:,} &rarr; {steps[-1].size_after:,} bytes. Passes run: {len(steps)}, in "
        f"{_milliseconds(sum([step.seconds for step in steps]))}. Open a pass to see what it changed."
    )


def _step(step: Step) -> str:
    growth = step.size_after - step.size_before
    trend = "grew" if growth > 0 else "shrank" if growth < 0 else "level"
    change = f"{growth:+,}" if step.changes else "none"
    cells = (
        f"<span>{escape(step.name)}</span><span>{_milliseconds(step.seconds)}</span>"
        f'<span>{step.size_after:,}</span><span class="{trend}">{change}</span>'
    )
    if not step.changes:
        return f'<div class="step idle">{cells}</div>'
    lines = [_diff_line(mark, text) for mark, text in step.changes[:_MOST_DIFF_LINES]]
    if len(step.changes) > _MOST_DIFF_LINES:
        lines.append(f"<span>{len(step.changes) - _MOST_DIFF_LINES:,} more lines are not shown.</span>")
    return f'<details><summary class="step">{cells}</summary><pre>{"".join(lines)}</pre></details>'


def _diff_line(mark: str, text: str) -> str:
    if mark == "@":
        return '<span class="gap">\u22ef</span>'
    shown = text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "\u2026"
    return f"<{_TAGS[mark]}>{mark} {escape(shown)}</{_TAGS[mark]}>"


def _functions(before: dict[str, list[Node]], after: dict[str, list[Node]]) -> list[str]:
    """Those that remain come first, and open."""
    return [
        f'<details class="function"{" open" if name in after else ""}>'
        f'<summary>%{escape(name)}{"" if name in after else " (gone)"}</summary><div class="pair">'
        f"{_figure('Before', before.get(name, []))}{_figure('After', after.get(name, []))}</div></details>"
        for name in {**after, **before}
    ]


def _figure(caption: str, nodes: list[Node]) -> str:
    if not nodes:
        return f"<figure><figcaption>{caption}: not in the module</figcaption></figure>"
    is_drawn = len(nodes) <= drawing.MOST_BLOCKS
    picture = (
        drawing.draw(nodes) if is_drawn else "<p>Too large to draw here; try <code>spirvkit cfg</code>.</p>"
    )
    size = f"{len(nodes):,} block{'' if len(nodes) == 1 else 's'}"
    return f"<figure><figcaption>{caption}: {size}</figcaption>{picture}</figure>"


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.2f} ms"
