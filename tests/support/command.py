"""Running the `spirvkit` command in tests, and a shader to give it."""

import collections
import contextlib
import io
import os
import pty
import subprocess
import sys
from unittest import mock

from spirvkit._internal.cli import main

COMMAND = [sys.executable, "-m", "spirvkit"]

Run = collections.namedtuple("Run", "status out err")

# Stores a specialization constant. It has a dead instruction, a dead function and an unused texture.
SHADER = """; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %main "main"
OpName %texture "texture"
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
OpDecorate %texture DescriptorSet 0
OpDecorate %texture Binding 1
OpDecorate %setting SpecId 3
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%zero = OpConstant %uint 0
%setting = OpSpecConstant %uint 7
%Data = OpTypeStruct %uint
%Image = OpTypeImage %float 2D 0 0 0 1 Unknown
%DataPointer = OpTypePointer StorageBuffer %Data
%UintPointer = OpTypePointer StorageBuffer %uint
%ImagePointer = OpTypePointer UniformConstant %Image
%data = OpVariable %DataPointer StorageBuffer
%texture = OpVariable %ImagePointer UniformConstant
%main = OpFunction %void None %action
%entry = OpLabel
%slot = OpAccessChain %UintPointer %data %zero
%dead = OpIAdd %uint %setting %setting
OpStore %slot %setting
OpReturn
OpFunctionEnd
%unused = OpFunction %void None %action
%unused_entry = OpLabel
OpReturn
OpFunctionEnd
"""


def spirvkit(*words, stdin=b""):
    """Run the command in this process. `out` is bytes, and `err` text."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
    ):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    out.flush()
    return Run(status, out.buffer.getvalue(), err.getvalue())


def only_error(run, status=1):
    """The text of the one line that a failed run printed."""
    (line,) = run.err.splitlines()
    assert (run.status, run.out) == (status, b""), line
    assert line.startswith("spirvkit: error: ")
    return line.removeprefix("spirvkit: error: ")


def on_terminal(*words, **environment):
    """All that the command shows on a terminal."""
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen([*COMMAND, *map(str, words)], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    return shown.decode()
