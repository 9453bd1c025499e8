"""pipelines.py FOLDER: compiles the example's two pipelines and Halide's runtime ahead of time, into that folder."""

import sys

import halide as hl

x, y, strip = hl.Var("x"), hl.Var("y"), hl.Var("strip")
lanes = 8


def blur(source: hl.Func, name: str) -> tuple[hl.Func, hl.Func]:
    weights = {-2: 1 / 16, -1: 4 / 16, 0: 6 / 16, 1: 4 / 16, 2: 1 / 16}
    across, down = hl.Func(f"{name}_x"), hl.Func(f"{name}_y")
    across[x, y] = sum(hl.f32(weight) * source[x + step, y] for step, weight in weights.items())
    down[x, y] = sum(hl.f32(weight) * across[x, y + step] for step, weight in weights.items())
    return across, down


def sharpen(source: hl.Func) -> hl.Func:
    """Each strip of the result computes the part of the blur that it needs."""
    across, smooth = blur(source, "blur")
    result = hl.Func("unsharp_mask")
    result[x, y] = hl.clamp(2 * source[x, y] - smooth[x, y], 0.0, 1.0)
    result.split(y, strip, y, 64).parallel(strip).vectorize(x, lanes)
    for stage in across, smooth:
        stage.compute_at(result, strip).vectorize(x, lanes)
    return result


def find_edges(source: hl.Func) -> hl.Func:
    """Each stage computes a whole image. The first is a task of its own, which the second waits for."""
    across, smooth = blur(source, "smooth")
    result = hl.Func("gradient")
    result[x, y] = hl.hypot(smooth[x + 1, y] - smooth[x - 1, y], smooth[x, y + 1] - smooth[x, y - 1])
    for stage in across, smooth, result:
        stage.compute_root().split(y, strip, y, 64).parallel(strip).vectorize(x, lanes)
    across.async_()
    return result


folder = sys.argv[1]
target = hl.get_host_target()
hl.compile_standalone_runtime(f"{folder}/halide_runtime.o", target)
# With trace_realizations a pipeline reports where each stage begins and ends.
target = target.with_feature(hl.TargetFeature.TraceRealizations).with_feature(hl.TargetFeature.NoRuntime)
for define in sharpen, find_edges:
    name = define.__name__
    image = hl.ImageParam(hl.Float(32), 2, "image")
    files = {hl.OutputFileType.object: f"{folder}/{name}.o", hl.OutputFileType.c_header: f"{folder}/{name}.h"}
    define(hl.BoundaryConditions.repeat_edge(image)).compile_to(files, [image], name, target)
