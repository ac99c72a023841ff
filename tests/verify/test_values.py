"""`verify --values`: a kernel runs with what its application gives it."""

from pathlib import Path

import pytest

from support.command import only_error, spirvkit
from support.variants import OUTPUT, kernel

# No search finds its way through a hash.
GUARDED = kernel(
    OUTPUT
    + "layout(constant_id = 3) const uint KEY = 0; layout(push_constant) uniform P { uint n; float x; };",
    "uint h = KEY * KEY + n * n * n + gl_NumWorkGroups.y;"
    "if (h == 7731 * 7731 + 1000000000 + 9 && x == 0.5) f[0] = $;",
)
GOOD = 'name = "deep/*.spv"\nspec_constants = { 3 = 7731 }\npush_constants = [1000, 0.5]\ngroups = [1, 9]'
SWITCHED = kernel(
    OUTPUT + "layout(constant_id = 3) const uint K = 0;", "f[0] = K * K * K == 1000000 ? $ : 9.0;"
)


@pytest.fixture(autouse=True)
def _in_folder_with_kernels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, filling in (("a", "50.0"), ("b", "60.0")):
        Path(folder, "deep").mkdir(parents=True)
        Path(folder, "deep/k.spv").write_bytes(GUARDED(filling))


def with_values(*tables, words=("a", "b")):
    Path("values.toml").write_text("".join(f"[[module]]\n{each}\n" for each in tables))
    return spirvkit("verify", *words, "--values", "values.toml", "--search-time", "0")


def test_a_kernel_that_is_idle_at_its_defaults_runs_with_its_values():
    assert spirvkit("verify", "a", "b", "--search-time", "0").status == 3
    assert with_values(GOOD).status == 1
    assert with_values(GOOD, words=("a", "a")).status == 0


def test_a_module_is_compared_with_each_of_its_sets():
    lines = with_values(GOOD.replace("7731", "1"), GOOD).out.decode().splitlines()
    assert [each.split(": ")[:2] for each in lines if each[0] != " "] == [
        ["deep/k.spv (values 1)", "not comparable"],
        ["deep/k.spv (values 2)", "different"],
    ]


def test_the_command_line_wins():
    assert with_values(GOOD, words=("a", "b", "--set-spec-const", "3=1")).status == 3


def test_contents_may_be_files():
    Path("push.bin").write_bytes((1000).to_bytes(4, "little") + b"\0\0\0\x3f")
    Path("f.bin").write_bytes(bytes(4))
    run = with_values(GOOD.replace("[1000, 0.5]", '"push.bin"') + '\ndata = { "0:0" = "f.bin" }')
    assert run.status == 1


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("deep/", "shallow/", "module[0].name: no module is called 'shallow/*.spv'"),
        ("groups", "group", "module[0].group: there is no such key"),
        ("1000,", "5000000000,", "must fit in 32 bits"),
        ("[1, 9]", '"many"', "module[0].groups"),
        ("[1, 9]", "[1, 9]\ndata = { x = 'f.bin' }", "module[0].data"),
        ("[1, 9]", "[1, 9", "not TOML"),
    ],
)
def test_a_slip_in_the_file_is_named(old, new, text):
    assert text in only_error(with_values(GOOD.replace(old, new)), 2)


def test_a_manifest_gives_its_constants():
    Path("k.spv").write_bytes(SWITCHED("50.0"))
    Path("m.toml").write_text(
        "[[pipeline]]\nstages = ['k.spv']\noutputs = ['out.spv']\nspec_constants = { 3 = 100 }\n"
        "options = { freeze_spec_constants = true, verify = true }"
    )
    assert "verified" in spirvkit("build", "m.toml").err
    assert spirvkit("verify", "k.spv", "out.spv", "--values", "m.toml").status == 0
    Path("out.spv").write_bytes(SWITCHED("60.0"))
    assert spirvkit("verify", "k.spv", "out.spv").status == 0
    assert spirvkit("verify", "k.spv", "out.spv", "--values", "m.toml").status == 1
