"""Buffer addresses lead to generated objects, whose contents are compared too."""

import pytest

from support.running import assert_same, verdict
from support.variants import noticed, shader

HEADER = """
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; float x; };
layout(buffer_reference) buffer Floats { float f[]; };
"""


def pushed(members, body):
    return shader("comp", f"{HEADER} layout(push_constant) uniform P {{ {members} }};", body)


@pytest.mark.parametrize(
    ("members", "body", "element"),
    [
        ("Floats a, b;", "a.f[9] = b.f[9] + $;", "f[9] at byte 36"),
        ("Node head;", "head.next.next.x = $;", "x at byte 8"),
        ("uint64_t address;", "Floats(address + 8).f[1] = $;", "f[3] at byte 12"),
        ("uvec2 addresses[2];", "uvec2 copy = addresses[1]; Floats(copy).f[0] = $;", "f[0] at byte 0"),
    ],
)
def test_what_is_written_through_an_address_is_compared(members, body, element):
    source = pushed(members, body)
    assert_same(source("50"), source("50"))
    assert noticed(source, "50", "60").difference.element == element


def test_two_addresses_lead_to_two_objects():
    noticed(pushed("Floats a, b;", "$.f[0] = 50;"), "a", "b")


def test_a_stored_address_is_compared():
    source = pushed("Node a, b;", "a.next = $;")
    assert_same(source("b"), source("b"))
    assert noticed(source, "a", "b").difference.element == "next at byte 0"


def test_an_address_in_a_buffer_is_not_taken_for_something_written():
    module = shader("comp", HEADER + "layout(binding = 0) buffer B { Node head; };", "float x = head.x;")()
    assert "writes nothing" in verdict(module, module).reason


def test_an_address_from_elsewhere_is_never_followed():
    module = shader("comp", HEADER, "uint64_t fixedAt = 4096; Floats(fixedAt).f[0] = 50;")()
    assert "an address that comes from no buffer" in verdict(module, module).reason
