"""Geometry, tessellation, task and mesh shaders, as compute kernels and one indexed, indirect draw.

Each shader becomes a kernel in its own module, and passes its outputs on as *records* of words in a scratch
buffer. Small kernels, the *planners*, count the work, give out scratch memory, and write the commands for
what follows. The last kernel leaves a list of indices, each of which is the address of a vertex's record.

    geometry        plan_draw  vertex  plan_primitives  geometry                   draw
    tessellation    plan_draw  vertex  control  plan_patches  tessellate           draw, which evaluates
    both            ...                         tessellate  evaluation  geometry   draw
    meshes          plan_draw  task  plan_meshes  mesh                             draw
"""
