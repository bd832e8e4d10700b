"""Runs the built benchmarks and prints the speed and cost tables as Markdown. scripts/benchmark calls it."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

SOURCES = Path(__file__).parent
CONTENDERS = ("benchmark_cases", "benchmark_cases_clang", "benchmark_cases_gcc")
HALIDE_PEER, HALIDE_CASES = SOURCES / "halide_peer.py", ("blur", "unsharp_mask", "jacobi_3d")
Row = tuple[str, ...]
Times = dict[str, list[float]]  # For "warm", "cold" and each rival, the time in each program that has it.


def run(*command: str | Path, **settings: str) -> str:
    """Runs with the default settings, apart from those given, and an empty cache unless one is given."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LAMBDAJIT_")}
    with tempfile.TemporaryDirectory() as cache:
        environment = inherited | {"LAMBDAJIT_CACHE_DIR": cache} | settings
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"benchmark: {' '.join(map(str, command))} failed ({done.returncode}):\n{done.stderr}")
    return done.stdout


def measure(program: Path, pattern: str, **settings: str) -> list[dict[str, Any]]:
    """Google Benchmark's results from one new process. Times are in nanoseconds."""
    output = run(program, f"--benchmark_filter={pattern}", "--benchmark_format=json", **settings)
    results: list[dict[str, Any]] = json.loads(output)["benchmarks"]
    for result in results:
        if result.get("error_occurred"):
            sys.exit(f"benchmark: {result['name']}: {result['error_message']}")
    return results


def duration(nanoseconds: float) -> str:
    units = (("s", 1e9), ("ms", 1e6), ("µs", 1e3))
    unit, size = next(((unit, size) for unit, size in units if abs(nanoseconds) >= 0.9995 * size), ("ns", 1))
    return f"{nanoseconds / size:.3g} {unit}"


def print_table(header: Row, rows: Iterable[Row]) -> None:
    print("\n| " + " | ".join(header) + " |\n| --- |" + " ---: |" * (len(header) - 1), flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def time_case(programs: Path, case: str, rounds: int) -> Times:
    """The best of the rounds, as noise only slows. The contenders take turns, so that it falls on all."""
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(rounds):
        results = {name: measure(programs / name, f"^{case}/") for name in CONTENDERS}
        if case in HALIDE_CASES and find_spec("halide") and HALIDE_PEER.exists():
            results["halide"] = json.loads(run(sys.executable, HALIDE_PEER, case))["benchmarks"]
        for program, found in results.items():
            for result in found:
                label = result["name"].replace("/rival/", "/").split("/")[1]
                samples[label, program].append(result["real_time"])
    times: Times = defaultdict(list)
    for (label, _), values in samples.items():
        times[label].append(min(values))
    return times


def speed_row(case: str, times: Times) -> Row:
    row = [case]
    for ours, *peers in (times["warm"], times["cold"]):
        row += [*map(duration, (ours, *peers)), f"**{min(peers) / ours:.2f}x**"]
    return tuple(row)


def rival_rows(case: str, times: Times) -> Iterator[Row]:
    ours = times["warm"][0]
    for rival in sorted(times.keys() - {"warm", "cold"}):
        best = min(times[rival])
        yield case, rival.replace("_", " "), duration(ours), duration(best), f"{best / ours:.2f}x"


def print_speeds(programs: Path, cases: list[str], rounds: int) -> None:
    rivals: list[Row] = []

    def rows() -> Iterator[Row]:
        for case in cases:
            times = time_case(programs, case, rounds)
            rivals.extend(rival_rows(case, times))
            yield speed_row(case, times)

    header = [
        f"{phase}: {name}" for phase in ("warm", "cold") for name in ("ours", "Clang", "GCC", "speed-up")
    ]
    print_table(("case", *header), rows())
    print("\nThe speed-up is over the faster peer. Every result agreed with sequential code.")
    if rivals:
        print_table(("case", "tuned by hand with", "ours", "theirs", "our speed"), rivals)


def cost(what: str, value: float, limit: float, show: Callable[[float], str] = duration) -> Row:
    return what, show(value), show(limit), "yes" if value <= limit else "**no**"


def call_costs(programs: Path, rounds: int) -> Iterator[Row]:
    program = programs / "benchmark_calls"
    for name, lambda_kind in (("small_call", "straight-line"), ("small_looping_call", "looping")):
        pairs = [measure(program, f"^{name}/") for _ in range(rounds)]
        extra = median(ours["cpu_time"] - plain["cpu_time"] for plain, ours in pairs)
        yield cost(f"small call over the plain loop, {lambda_kind} lambda", extra, 20)
    for name, captures in (("Triad", "a captured number"), ("Filter", "a loop over a captured vector")):
        dispatch = median(measure(program, f"^dispatch<{name}>")[0]["cpu_time"] for _ in range(rounds))
        yield cost(f"guard, proof and dispatch of a warm call, with {captures}", dispatch, 1000)
    for name in ("map", "map_by_reference", "stencil"):
        planning = median(measure(program, f"^repeated_region/{name}$")[0]["cpu_time"] for _ in range(rounds))
        yield cost(f"each call of a region that repeats: {name.replace('_', ' ')}", planning, 2000)
    (large,) = measure(program, "^large_call")
    for counter in ("locks", "allocations"):
        yield cost(f"{counter} in {large['iterations']} warm large calls", large[counter], 0, "{:.0f}".format)


def compile_costs(programs: Path, rounds: int) -> Iterator[Row]:
    def job_times(cache: str, categories: set[str]) -> list[float]:
        """For each call site of the speed cases, the time of its events in these categories."""
        trace = Path(cache, "trace.json")
        settings = {"LAMBDAJIT_CACHE_DIR": f"{cache}/code", "LAMBDAJIT_TRACE": str(trace)}
        measure(programs / CONTENDERS[0], "/cold", LAMBDAJIT_JIT="always", **settings)
        times, pending = [], 0.0
        for event in json.loads(trace.read_text())["traceEvents"]:
            if event["cat"] in categories:
                pending += event["dur"] * 1e3
            elif event["cat"] == "call" and pending > 0:
                times.append(pending)
                pending = 0
        return times

    compiles, loads = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            compiles.append(job_times(cache, {"analyse", "compile"}))
            loads.append(job_times(cache, {"load"}))
    for what, samples, limit in (("analysing and compiling", compiles, 30e6), ("loading", loads, 1e6)):
        times = [median(kernel) for kernel in zip(*samples, strict=False)]
        yield cost(
            f"{what} a kernel, median of {len(times)} (slowest: {duration(max(times))})", median(times), limit
        )


def start_up_costs(programs: Path, rounds: int) -> Iterator[Row]:
    def lifetime(name: str) -> float:
        start = time.perf_counter_ns()
        run(programs / name)
        return time.perf_counter_ns() - start

    extra = median(
        lifetime("benchmark_start_up") - lifetime("benchmark_start_up_plain") for _ in range(30 * rounds)
    )
    yield cost("process start-up, over a program without the library", extra, 5e6)


def build_costs(programs: Path, rounds: int) -> Iterator[Row]:
    def build_time(*compiler: str | Path) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(*compiler, "-std=c++20", "-O2", "-c", SOURCES / "costs/twenty_lambdas.cpp", "-o", os.devnull)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    driver = programs.parent / "bin/lambdajit++"
    ratio = median(build_time(driver) / build_time("clang++-22", "-DBENCHMARK_PEER") for _ in range(rounds))
    yield cost("building 20 lambdas, against `std::execution`", ratio, 1.3, "{:.2f}x".format)


def memory_costs(programs: Path, _rounds: int) -> Iterator[Row]:
    (result,) = measure(programs / "benchmark_calls", "^changing_captures")
    total, halfway = result["resident"] / 1e6, result["resident_halfway"] / 1e6
    yield cost("resident memory after a million calls with changing captures", total, 100, "{:.1f} MB".format)
    yield cost("its growth over the second half of those calls", total - halfway, 1, "{:.1f} MB".format)
    (result,) = measure(programs / "benchmark_calls", "^soak")
    soak = "growth over ten million calls from 16 threads, after the first tenth"
    yield cost(soak, result["growth"] / 1e6, 1, "{:.1f} MB".format)


COSTS = {
    "costs/calls": call_costs,
    "costs/compile": compile_costs,
    "costs/start_up": start_up_costs,
    "costs/build": build_costs,
    "costs/memory": memory_costs,
}


def print_machine() -> None:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    print(f"Processor: {processor}, {len(os.sched_getaffinity(0))} threads. Load: {os.getloadavg()[0]:.1f}.")
    print("Compilers:", "; ".join(run(name, "--version").splitlines()[0] for name in ("clang++-22", "g++")))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark", description="Prints the speed and cost tables."
    )
    parser.add_argument(
        "filter", nargs="?", default="", help="a regular expression, such as 'fir|dot' or costs"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how often each figure is measured (default 3)")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    programs, rounds = arguments.programs, arguments.rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        wanted = re.compile(arguments.filter).search
    except re.error as error:
        parser.error(f"the filter is not a regular expression: {error}")
    known = re.findall(r"^(\w+)/cold", run(programs / CONTENDERS[0], "--benchmark_list_tests"), re.MULTILINE)
    cases, costs = list(filter(wanted, known)), list(filter(wanted, COSTS))
    if not cases and not costs:
        parser.error(f"the filter matches none of: {', '.join([*known, *COSTS])}")

    print_machine()
    if cases:
        print_speeds(programs, cases, rounds)
    if costs:
        rows = (row for name in costs for row in COSTS[name](programs, rounds))
        print_table(("cost", "measured", "limit", "within"), rows)


if __name__ == "__main__":
    main()
