def corner(index: uint) -> vec2:
    """One triangle that covers the screen."""
    return vec2(float(index & 1), float(index >> 1)) * 2


@vertex
def main(index: VertexIndex):
    uv = corner(index)
    return vec4(uv * 2 - 1, 0, 1), uv


@fragment
def main(uv: vec2, cloth: texture, smooth: sampler):
    """The cloth, turned and blurred, and darker towards the corners."""
    centred = uv - 0.5
    at = mat2(vec2(0.8, 0.6), vec2(-0.6, 0.8)) @ centred + 0.5
    total = vec3(0, 0, 0)
    for tap in range(4):
        total += sample(cloth, smooth, at + vec2(float(tap) / 256, 0)).rgb
    shade = 1.0
    if length(centred) > 0.25:
        shade = 1.25 - length(centred)
    return vec4(total / 4 * shade, 1)
