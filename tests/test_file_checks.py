"""Runs every `.check` file under tests: a shader in, expected lines out. CONTRIBUTING.md has the format."""

import collections
import contextlib
import re

import pytest

from spirvkit._internal.passes.catalog import CATALOG
from spirvkit._internal.passes.registry import PASSES
from support import snippets
from support.command import spirvkit
from support.tools import ROOT, compile_glsl, spirv_as, spirv_dis, validate

Case = collections.namedtuple("Case", "title flags stage rewrite text expected absent is_unchanged")

DIRECTIVES = ("CASE", "FLAGS", "GLSL", "REWRITE", "EXPECT", "ABSENT", "UNCHANGED")
# Where in the frame of `snippets.compute` a line goes. What fits none is the code of `main`.
SECTIONS = {
    "header": r"OpCapability|OpExtension|OpExtInstImport",
    "debug": r"OpString|OpSource|OpName|OpMemberName",
    "decorations": r"OpDecorate|OpMemberDecorate",
    "variables": r"OpVariable \S+ Function",
    "declarations": r"OpType|OpConstant|OpSpecConstant|OpVariable|OpUndef",
}


def cases_in(path):
    """What stands before the first case belongs to every case."""
    common, *cases = re.split(r"^; CASE: ", path.read_text(), flags=re.M)
    assert cases, f"{path} has no case"
    for case in cases:
        title, _, text = case.partition("\n")
        said = collections.defaultdict(list)
        for directive, value in re.findall(r"^\s*; *([A-Z-]{4,})(?:: *(.*))?$", common + text, re.M):
            assert directive in DIRECTIVES, f"{path}: unknown directive {directive}"
            said[directive].append(value)
        flags = " ".join(said["FLAGS"]).split()
        title = f"{path.parent.name}/{path.stem}: {title}"
        stage, rewrite = "".join(said["GLSL"][-1:]), "".join(said["REWRITE"])
        yield Case(
            title, flags, stage, rewrite, common + text, said["EXPECT"], said["ABSENT"], "UNCHANGED" in said
        )


def compiled(text, stage):
    lines = [line for line in text.splitlines() if not line.startswith(";")]
    buffer = "layout(binding = 7) buffer Io { uint u[4]; int i[4]; float f[4]; };" if stage == "comp" else ""
    first = [line for line in lines if line.startswith("#")]
    rest = [line for line in lines if not line.startswith("#")]
    return compile_glsl("\n".join(["#version 460", *first, buffer, *rest]), stage, "vulkan1.1")


def assembled(text):
    if "OpMemoryModel" in text:
        return spirv_as(text)
    text = re.sub(r"^\s*;.*", "", text, flags=re.M)
    function = r"^%\w+ = OpFunction .*?OpFunctionEnd"
    parts = collections.defaultdict(str, functions="\n".join(re.findall(function, text, re.M | re.S)))
    for line in re.sub(function, "", text, flags=re.M | re.S).splitlines():
        parts[next((name for name, starts in SECTIONS.items() if re.search(starts, line)), "code")] += (
            f"{line}\n"
        )
    # Names carry the ids through to the output. Types and constants have the names that spirv-dis gives.
    ids = [
        "a",
        "b",
        "c",
        *[f"slot{n}" for n in range(8)],
        *re.findall(r"%(\w+) = (?!OpType|OpConst|OpStr|OpExtInstI)", text),
    ]
    parts["debug"] += "".join(f'OpName %{name} "{name}"\n' for name in ids)
    return snippets.compute(**parts)


def output(spirv, flags):
    run = spirvkit("opt", *flags, "-", "-o", "-", stdin=spirv)
    assert run.status == 0, run.err
    if "wgsl" in flags:
        return run.out.decode()
    validate(run.out)
    return spirv_dis(run.out, "--no-indent")


def output_without(rewrite, spirv, flags, monkeypatch):
    """None if the module is then refused, or comes out invalid."""
    for each in CATALOG:
        if each.place == PASSES[rewrite].place:
            monkeypatch.setattr(each, "action", lambda module, context: False)
    with contextlib.suppress(AssertionError):
        return output(spirv, flags)


def complaints(case, listing):
    def pattern(words):
        return re.compile(
            r"(?<!\S)"
            + " ".join(re.escape(each).replace(r"\*", r"\S*") for each in words.split())
            + r"(?!\S)"
        )

    position = 0
    for words in case.expected:
        if found := pattern(words).search(listing, position):
            position = found.end()
        else:
            yield f"missing, or out of order: {words}"
    yield from (f"still there: {words}" for words in case.absent if pattern(words).search(listing))


CASES = [case for path in sorted((ROOT / "tests").rglob("*.check")) for case in cases_in(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_case(case, monkeypatch):
    spirv = compiled(case.text, case.stage) if case.stage else assembled(case.text)
    after = output(spirv, case.flags)
    assert list(complaints(case, after)) == [], after
    before = (
        output_without(case.rewrite, spirv, case.flags, monkeypatch)
        if case.rewrite
        else output(spirv, ["-O0"])
    )
    if case.is_unchanged:
        assert after == before
    elif before is not None:
        assert list(complaints(case, before)), "the checks are met without the pass, so they show nothing"


def test_every_optimizing_pass_has_a_case_that_it_changes():
    alone = {
        case.flags[1].split(",")[0]
        for case in CASES
        if case.flags[:1] == ["--passes"] and not case.is_unchanged
    }
    assert sorted({each.name for each in CATALOG if each.place.startswith("optimize.")} - alone) == []


def test_every_rewrite_for_webgpu_has_a_case():
    only_report = {"webgpu-check-hints", "webgpu-limits", "webgpu-original", "webgpu-survey"}
    only_for_host = {"webgpu-printf"}  # which tests/host runs
    rewrites = {each.name for each in CATALOG if each.place.startswith("webgpu.") and not each.is_joint}
    assert sorted(rewrites - only_report - only_for_host - {case.rewrite for case in CASES}) == []
