import sys

from support.tools import tool

USE = """
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.report.bindings import Source
import pickle
each = Diagnostic("code", "message", line=3)._replace(advice="advice")
print(repr(each), each, pickle.loads(pickle.dumps(each)) == each, Source(kind="descriptor"))
"""


def test_the_stand_ins_do_what_the_originals_do():
    without = tool(sys.executable, "-c", USE + "import sys; assert 'typing' not in sys.modules")
    assert without == tool(sys.executable, "-c", "import typing" + USE)
