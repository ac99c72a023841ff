import pytest

from spirvkit import assemble
from support.command import SHADER


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, which holds in.spv and in.spvasm."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.spv").write_bytes(assemble(SHADER))
    (tmp_path / "in.spvasm").write_text(SHADER)
    return tmp_path
