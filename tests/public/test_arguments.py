"""`Options` as a value, and arguments of the wrong type."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import spirvkit
from spirvkit import Options, UsageError, build
from support.command import SHADER


def test_equal_options_are_one_key_and_survive_pickling():
    first = Options(emit="wgsl", limits={"maxBindGroups": 4, "maxBufferSize": 9}, abort_binding=[0, 1])
    second = Options(emit="wgsl", limits={"maxBufferSize": 9, "maxBindGroups": 4}, abort_binding=(0, 1))
    assert len({first, second, pickle.loads(pickle.dumps(first)), copy.deepcopy(first), first.replace()}) == 1
    assert first != first.replace(level="Os")
    assert Options(spec_constants={0: 0.0}) != Options(spec_constants={0: -0.0})
    assert eval(repr(first)) == first


def test_options_cannot_be_changed():
    given = {0: 1}
    options = Options(spec_constants=given)
    given[0] = 2
    with pytest.raises(AttributeError, match="replace"):
        options.level = "Os"
    with pytest.raises(TypeError, match="replace"):
        options.spec_constants[0] = 3
    assert options == Options(spec_constants={0: 1})


def test_numbers_of_numpy_are_numbers():
    values = {np.uint32(3): np.int64(5), 4: np.float32(1.5), 5: np.True_}
    options = Options(spec_constants=values, abort_binding=np.array([0, 7]), strip_debug=np.True_)
    plain = Options(spec_constants={3: 5, 4: 1.5, 5: True}, abort_binding=(0, 7), strip_debug=True)
    assert repr(options) == repr(plain)
    (result,) = spirvkit.optimize_many([SHADER], options, jobs=np.int8(1))
    assert spirvkit.reflect(result.data).spec_constants[0].default == 5


def test_also_in_the_builder():
    def built(whole, real):
        module = build.ModuleBuilder()
        data = module.storage_buffer(
            build.array(build.vector(build.f32, whole(2)), whole(4)), binding=whole(1)
        )
        main = module.compute("main", (whole(8), whole(1), whole(1)))
        value = main.load(data[whole(0)])
        main.store(data[whole(1)][whole(0)], real(2) * value[whole(1)] + real(0.5))
        return module.to_bytes()

    assert built(np.int64, np.float32) == built(int, float)


@pytest.mark.parametrize("name", inspect.signature(Options).parameters)
def test_an_option_of_the_wrong_type_is_named(name):
    for wrong in (object(), [object()], {object(): 1}, 1.5, b"O"):
        with pytest.raises(UsageError, match=name):
            Options(**{name: wrong})


@pytest.mark.parametrize(
    "fields",
    [
        {"freeze_spec_constants": 3},
        {"freeze_spec_constants": [-1]},
        {"strip_debug": "no"},
        {"allow": "fence"},
        {"spec_constants": {"3": 1}},
        {"spec_constants": {3: None}},
        {"abort_binding": (0, 1, 2)},
        {"abort_binding": (0, -1)},
        {"max_uniform_size": True},
        {"strip_debg": True},
    ],
)
def test_a_likely_mistake_is_refused(fields):
    with pytest.raises(UsageError):
        Options(**fields)


CALLABLES = [each for name in spirvkit.__all__ if inspect.isfunction(each := getattr(spirvkit, name))]


@pytest.mark.parametrize("function", [*CALLABLES, spirvkit.Verifier], ids=lambda each: each.__name__)
def test_an_argument_of_the_wrong_type_is_a_usage_error(function, tmp_path):
    data = spirvkit.assemble(SHADER)
    pair = [data, data] if function is spirvkit.verify_picture else data
    right = {
        **dict.fromkeys(["source", "data", "buffer"], data),
        **dict.fromkeys(["sources", "stages"], (data,)),
        "before": pair,
        "after": pair,
        "text": SHADER,
        "path": tmp_path / "x.spv",
        "options": Options(),
        "report": spirvkit.Report(),
        "reports": [],
        "pipelines": {},
        "entries": [],
    }
    parameters = inspect.signature(function).parameters
    needed = {name: right[name] for name, each in parameters.items() if each.default is each.empty}
    for name in parameters:
        for wrong in (object(), [object()]):
            with pytest.raises(UsageError):
                function(**needed | {name: wrong})
