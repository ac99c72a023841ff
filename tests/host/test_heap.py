"""The library gives out parts of the heap, and binds them."""

from support.hosting import host_of
from testkit.host import run_script

EXTENSIONS = ("GL_EXT_buffer_reference", "GL_EXT_shader_explicit_arithmetic_types")
WALK = """layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
layout(push_constant) uniform Push { Node head; };
layout(binding = 0) buffer Out { uint total; };
void main() { for (Node n = head; uint64_t(n) != 0; n = n.next) total += n.value++; }"""
SHIFT = """layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) buffer To { uint to[]; };
void main() { for (int i = 0; i < to.length(); i++) to[i] = from[i] + from.length(); }"""
HELPERS = """
const thrown = (act) => { try { act(); } catch (error) { return error.message; } };
const dispatch = (pipeline, resources, push, offsets) => run((pass) => {
  pass.setPipeline(pipeline);
  pass.setDescriptorSet(0, pipeline.descriptorSet(0, resources), offsets);
  if (push) pass.pushConstants(push);
  pass.dispatch(1);
});
"""


def module_of(folder, *flags):
    shaders = {"walk.comp": WALK, "shift.comp": SHIFT}
    return host_of(folder, shaders, *flags, env="vulkan1.2", extensions=EXTENSIONS)


def test_a_shader_walks_a_list_and_misuse_names_its_remedy(tmp_path):
    script = """
        const [walk, shift] = [await program.computePipeline("walk"), await program.computePipeline("shift")];
        const last = program.allocate(new Uint32Array([0, 0, 30]));
        const first = program.allocate(new Uint32Array([last.address, 0, 12]));
        const total = program.buffer(new Uint32Array(1), GPUBufferUsage.STORAGE);
        await dispatch(walk, { Out: total }, { head: first.address });
        const clashes = [
          thrown(() => dispatch(walk, { Out: program.allocate(4) }, { head: 0 })),
          thrown(() => dispatch(shift, { From: first, To: last })),
        ];
        return [await read(total), await read(last), ...clashes];"""
    total, last, with_addresses, with_reader = run_script(module_of(tmp_path), HELPERS + script)
    assert (total, last) == ([42], [0, 0, 31])
    assert "Out (0:0) of walk may write a buffer that is also bound as the heap" in with_addresses
    assert "--heap-buffer 0:0," in with_addresses
    assert "--heap-buffer 0:1 --heap-buffer 0:0, or --overlapping-buffers" in with_reader


def test_buffers_overlap_with_their_own_lengths_and_dynamic_offsets(tmp_path):
    script = """
        const shift = await program.computePipeline("shift", { dynamic: ["To"] });
        const words = program.allocate(new Uint32Array(12).fill(1));
        const resources = { From: words, To: { ...words, size: 24 } };
        await dispatch(shift, resources, null, [16]);
        const plain = program.buffer(new Uint32Array(4), GPUBufferUsage.STORAGE);
        return [
          await read(words),
          thrown(() => shift.descriptorSet(0, { From: plain, To: words })),
          thrown(() => dispatch(shift, resources, null, [4])),
        ];"""
    words, plain, misplaced = run_script(module_of(tmp_path, "--overlapping-buffers"), HELPERS + script)
    assert words == [1, 1, 1, 1, 13, 13, 13, 13, 25, 25, 1, 1]
    assert "From (0:0) of shift lives in the heap, so it needs what program.allocate gives" in plain
    assert "multiple of 16" in misplaced


def test_freed_parts_join_and_a_full_heap_throws(tmp_path):
    script = """
        const small = await createProgram(device, { heapBytes: 1024 });
        const odd = new Uint8Array([7, 8, 9, 10, 11]).subarray(2);
        const parts = [1, 200, odd].map((each) => small.allocate(each));
        const outcome = [parts.map((each) => each.address), await read({ ...parts[2], size: 4 }, Uint8Array)];
        outcome.push(thrown(() => small.allocate(1)));
        for (const n of [0, 2, 1]) small.free(parts[n]);
        outcome.push(thrown(() => small.free(parts[0])), small.allocate(768).address);
        const huge = await createProgram(device, { heapBytes: 2 ** 31 });
        return [...outcome, thrown(() => huge.allocate(4))];"""
    addresses, filled, full, twice, again, huge = run_script(module_of(tmp_path), HELPERS + script)
    assert "heapBytes is 2147483648, and the device binds at most" in huge
    assert (addresses, filled, again) == ([256, 512, 768], [9, 10, 11, 0], 256)
    assert "the heap is full: 1 bytes are wanted, and its largest gap has 0" in full and "only once" in twice


def test_a_program_without_a_heap_says_so(tmp_path):
    module = host_of(tmp_path, {"shift.comp": SHIFT})
    message = run_script(module, HELPERS + "return thrown(() => program.allocate(4));")
    assert "no shader of this program uses the heap" in message


def test_a_geometry_shader_follows_addresses(tmp_path):
    shaders = {
        "dots.vert": "void main() { gl_Position = vec4(0, 0, 0, 1); }",
        "dots.geom": """layout(points) in; layout(triangle_strip, max_vertices = 3) out;
            layout(buffer_reference) readonly buffer Corners { vec4 at[]; };
            layout(push_constant) uniform Push { Corners corners; };
            void main() { for (int i = 0; i < 3; i++) { gl_Position = corners.at[i]; EmitVertex(); } }""",
        "dots.frag": "layout(location = 0) out uint color; void main() { color = 7; }",
    }
    script = """
        const dots = await program.renderPipeline("dots", {
          targets: [{ format: "r32uint" }], primitive: { topology: "point-list" },
        });
        const corners = program.allocate(new Float32Array([0, -3, 0, 1, 0, 3, 0, 1, 6, 0, 0, 1]));
        const target = texture([2, 1], "r32uint", new Uint32Array(2));
        const encoder = device.createCommandEncoder();
        const colorAttachments = [{ view: target.createView(), loadOp: "clear", storeOp: "store" }];
        const pass = program.beginRenderPass(encoder, { colorAttachments });
        pass.setPipeline(dots);
        pass.pushConstants({ corners: corners.address });
        pass.draw(1);
        pass.end();
        await program.submit(encoder);
        return read(target);"""
    module = host_of(tmp_path, shaders, "--fit-limits", env="vulkan1.2", extensions=EXTENSIONS)
    assert run_script(module, script) == [[0, 7]]
