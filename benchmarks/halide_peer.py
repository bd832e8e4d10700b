"""Times a problem of cases/stencils.cpp in Halide, with schedules by hand and from its autoschedulers.

Prints the best of each kind in Google Benchmark's format. report.py calls it if `halide` can be imported.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import halide as hl  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np  # type: ignore[import-not-found, unused-ignore]

TARGET = hl.get_host_target()
x, y, z, strip, inner = (hl.Var(name) for name in ("x", "y", "z", "strip", "inner"))


@dataclass
class Problem:
    source: Any  # An ImageParam that is bound to the input.
    result: Any
    by_hand: Callable[[int], None]  # Takes the size of a strip...
    strips: tuple[int, ...]  # ...which is one of these.
    calls: int = 1  # Each takes the result of the last.

    def __post_init__(self) -> None:
        """LambdaJIT compiles for the sizes at hand, so Halide is told them too."""
        given = self.source.get()
        for axis, variable in enumerate(self.result.args()):
            extent = given.dim(axis).extent()
            self.source.dim(axis).set_bounds(0, extent).set_stride(given.dim(axis).stride()).set_estimate(
                0, extent
            )
            self.result.bound(variable, 0, extent).set_estimate(variable, 0, extent)


def random_input(shape: tuple[int, ...], kind: Any, low: float, high: float) -> Any:
    values = np.random.default_rng(1).uniform(low, high, shape).astype(kind)
    source = hl.ImageParam(hl.Buffer(values).type(), len(shape))
    source.set(hl.Buffer(values).copy())
    return source


def blur() -> Problem:
    source = random_input((4800, 6400), np.uint16, 0, 4096)
    at = hl.BoundaryConditions.repeat_edge(source)
    across, result = hl.Func(), hl.Func()
    across[x, y] = (at[x - 1, y] + at[x, y] + at[x + 1, y]) / 3
    result[x, y] = (across[x, y - 1] + across[x, y] + across[x, y + 1]) / 3

    def by_hand(rows: int) -> None:
        result.split(y, strip, inner, rows).parallel(strip).vectorize(x, 32)
        across.store_at(result, strip).compute_at(result, inner).vectorize(x, 32)

    return Problem(source, result, by_hand, (32, 160))


def unsharp_mask() -> Problem:
    def gaussian(tap: Callable[[int], Any]) -> Any:
        weights = enumerate((0.213, 0.109, 0.036), start=1)
        return sum((hl.f32(weight) * (tap(-k) + tap(k)) for k, weight in weights), hl.f32(0.266) * tap(0))

    source = random_input((3, 2560, 1536), np.float32, 0.1, 1)
    at = hl.BoundaryConditions.repeat_edge(source)
    grey, down, ratio, result = (hl.Func() for _ in range(4))
    grey[x, y] = hl.f32(0.299) * at[x, y, 0] + hl.f32(0.587) * at[x, y, 1] + hl.f32(0.114) * at[x, y, 2]
    down[x, y] = gaussian(lambda k: grey[x, y + k])
    ratio[x, y] = (2 * grey[x, y] - gaussian(lambda k: down[x + k, y])) / grey[x, y]
    result[x, y, z] = ratio[x, y] * source[x, y, z]

    def by_hand(rows: int) -> None:
        result.split(y, strip, inner, rows).reorder(x, z, inner, strip).parallel(strip).vectorize(x, 16)
        for stage in (grey, down, ratio):
            stage.store_at(result, strip).compute_at(result, inner).vectorize(x, 16)

    return Problem(source, result, by_hand, (32, 160))


def jacobi_3d(fused_steps: int = 1) -> Problem:
    source = random_input((256, 256, 256), np.float32, 0, 1)
    steps: list[Any] = []
    for _ in range(fused_steps):
        at = hl.BoundaryConditions.repeat_edge(steps[-1] if steps else source, [(0, 256)] * 3)
        around = at[x, y, z - 1] + at[x, y, z + 1] + at[x, y - 1, z] + at[x, y + 1, z]
        steps.append(hl.Func())
        steps[-1][x, y, z] = hl.f32(0.4) * at[x, y, z] + hl.f32(0.1) * (
            around + at[x - 1, y, z] + at[x + 1, y, z]
        )
    result = steps[-1]

    def by_hand(rows: int) -> None:
        """The steps slide through the planes of a strip of rows."""
        result.split(y, strip, inner, rows).reorder(x, inner, z, strip).parallel(strip).vectorize(x, 16)
        for step in steps[:-1]:
            step.store_at(result, strip).compute_at(result, z).fold_storage(z, 8).vectorize(x, 16)

    return Problem(source, result, by_hand, (32, 64), 4 // fused_steps)


def time_of(problem: Problem, pipeline: Any) -> tuple[float, Any]:
    """The median of warm runs in nanoseconds, and a sample of the result."""
    given = problem.source.get()
    buffers = [given.copy(), given.copy()]
    run = pipeline.compile_to_callable([problem.source], TARGET)
    times = []
    for _ in range(20):
        start = time.perf_counter_ns()
        for call in range(problem.calls):
            run(buffers[0] if call > 0 else given, buffers[1])
            buffers.reverse()
        times.append(time.perf_counter_ns() - start)
    return median(times[5:]), np.asarray(buffers[0]).ravel()[::997].copy()


def time_by_hand(problem: Problem, strip_size: int) -> tuple[float, Any]:
    problem.by_hand(strip_size)
    return time_of(problem, hl.Pipeline(problem.result))


def time_autoscheduler(problem: Problem, name: str, threads: int) -> tuple[float, Any]:
    hl.load_plugin(str(next(Path(hl.install_dir()).rglob(f"libautoschedule_{name.lower()}.so"))))
    pipeline = hl.Pipeline(problem.result)
    parameters = {"parallelism": str(threads)}
    if name == "Adams2019" and problem.calls > 1:
        parameters["beam_size"] = "1"  # The usual search is too slow on this problem.
    pipeline.apply_autoscheduler(TARGET, hl.AutoschedulerParams(name, parameters))
    return time_of(problem, pipeline)


def main(case: str) -> None:
    makers: dict[str, Callable[[], Problem]] = {
        "blur": blur,
        "unsharp_mask": unsharp_mask,
        "jacobi_3d": jacobi_3d,
    }
    make = makers[case]
    threads = len(os.sched_getaffinity(0))
    variants = [partial(jacobi_3d, steps) for steps in (1, 2, 4)] if case == "jacobi_3d" else [make]
    runs = {
        "manual": [time_by_hand(variant(), size) for variant in variants for size in variant().strips],
        "autoscheduler": [
            time_autoscheduler(make(), name, threads) for name in ("Adams2019", "Mullapudi2016")
        ],
    }
    for _, sample in runs["manual"] + runs["autoscheduler"]:
        np.testing.assert_allclose(sample, runs["manual"][0][1], rtol=1e-3, atol=1e-4)
    best = {kind: min(nanoseconds for nanoseconds, _ in found) for kind, found in runs.items()}
    rows = [
        {"name": f"{case}/rival/Halide_{kind}", "real_time": nanoseconds}
        for kind, nanoseconds in best.items()
    ]
    print(json.dumps({"benchmarks": rows}))


if __name__ == "__main__":
    main(sys.argv[1])
