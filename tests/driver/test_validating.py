"""`--validate`."""

import pytest

import spirvkit
from spirvkit._internal.base.errors import InternalError, InvalidModuleError, UsageError
from spirvkit._internal.config.options import Options
from spirvkit._internal.spec import op
from support.tools import case, compile_glsl, replace_pass, spirv_as, spirv_dis, transform, validate

SOURCE = """#version 450
layout(binding = 0) buffer Io { uint data[]; };
void main() {
    data[0] = data[1] + 7u;
}"""


def shader():
    return compile_glsl(SOURCE, flags=("-g",))


@pytest.mark.parametrize("target", [None, "vulkan1.0", "webgpu"])
def test_a_valid_module_passes_unchanged(target):
    assert (
        transform(shader(), target_env=target, validate=True).data
        == transform(shader(), target_env=target).data
    )


def test_an_input_that_is_yet_to_be_legalized_passes():
    validate(transform(case("legal/optional-reference.spvasm").spirv, validate=True).data)


def test_an_invalid_input_is_blamed_at_its_source_line():
    with pytest.raises(InvalidModuleError, match=r"OpFAdd.*shader.comp:4.*the input is invalid.*floating"):
        spirvkit.optimize(spirv_as(spirv_dis(shader()).replace("OpIAdd", "OpFAdd")), Options(validate=True))


def test_the_pass_at_fault_is_named(monkeypatch):
    def spoil(module, context):
        for each in module.functions[0].instructions():
            each.op = op.FAdd if each.op == op.IAdd else each.op
        return True

    replace_pass(monkeypatch, "prune-resources", spoil)
    with pytest.raises(
        InternalError, match=r"shader.comp:4.*the pass prune-resources left an invalid module"
    ):
        spirvkit.optimize(shader(), Options(validate=True))


def test_without_spirv_val_it_says_how_to_get_it(monkeypatch):
    spirv = shader()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="Vulkan SDK"):
        spirvkit.optimize(spirv, Options(validate=True))
