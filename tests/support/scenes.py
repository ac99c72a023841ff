"""Building scenes from GLSL in tests, and comparing their pictures."""

import json
from functools import cache

import numpy as np

from support.command import spirvkit
from support.webgpu import glsl

SIZE = (256, 192)
ALLOWED_SHARE = 0.005  # edges may fall either way


@cache
def shaders(**sources):
    """The stages of a pipeline, from GLSL by glslang's suffixes."""
    extensions = ["GL_EXT_nonuniform_qualifier"]
    extensions += ["GL_EXT_mesh_shader"] * ("mesh" in sources)
    return {stage: glsl(stage, source, "vulkan1.2", extensions) for stage, source in sources.items()}


def floats(*arrays):
    return b"".join(np.asarray(each, np.float32).tobytes() for each in arrays)


def words(*arrays):
    return b"".join(np.asarray(each, np.uint32).tobytes() for each in arrays)


def built(scene, folder, **options):
    """The host module of a scene. `options` has a pipeline's by its name, as a manifest spells them."""
    manifest = []
    for pipeline in {each.name: each for each in scene.pipelines}.values():
        files = {f"{pipeline.name}.{stage}.spv": code for stage, code in pipeline.stages.items()}
        for name, code in files.items():
            (folder / name).write_bytes(code)
        manifest += ["[[pipeline]]", f'name = "{pipeline.name}"', f"stages = {json.dumps(list(files))}"]
        manifest += ["[pipeline.options]", options.get(pipeline.name, "")]
    (folder / "scene.toml").write_text("\n".join(manifest))
    done = spirvkit("build", folder / "scene.toml", "-j", 1, "--host", folder / "shaders.mjs")
    assert done.status == 0, done.err
    return folder / "shaders.mjs"


def differing_share(picture, reference):
    """Of the pixels, those with a channel that is off by more than 2/255."""
    return (abs(picture.astype(int) - reference).max(axis=2) > 2).mean()


def assert_same_picture(picture, reference):
    colors, counts = np.unique(reference.view(np.uint32), return_counts=True)
    assert len(colors) > 1000 and counts.max() < 0.7 * counts.sum(), "the reference is nearly blank"
    assert differing_share(picture, reference) < ALLOWED_SHARE


def assert_other_picture(picture, reference):
    assert differing_share(picture, reference) > 2 * ALLOWED_SHARE
