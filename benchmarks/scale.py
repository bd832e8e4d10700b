#!/usr/bin/env python3
"""Prints the time and memory that many call sites, and very long lambdas, take to build and to run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PROGRAM = """#include <cstdlib>
#include <lambdajit/lambdajit.hpp>
unsigned in[2000], out[2000];
template <class Function>
[[gnu::noinline]] void check(Function function) {
  lambdajit::transform(in, in + 2000, out, function);
  for (unsigned i = 0; i < 2000; ++i)
    if (out[i] != function(i)) std::abort();
}
int main(int count, char**) {
  for (unsigned i = 0; i < 2000; ++i) in[i] = i;
  const unsigned s = count + 2;
%s}
"""


def many_sites(count: int) -> str:
    return "".join(f"  check([s](unsigned x) {{ return x / s + {k}; }});\n" for k in range(count))


def long_lambda(lines: int) -> str:
    statements = ["x += y * {}U;", "y ^= x >> s;", "if (x & 4) y += {};", "x = x * s + y;"]
    body = "".join(f"    {statements[k % 4].format(2 * k + 1)}\n" for k in range(lines))
    return f"  check([s](unsigned x) {{\n    unsigned y = 1;\n{body}    return x + y;\n  }});\n"


def measure(command: list[str | Path], **settings: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LAMBDAJIT_")}
    with subprocess.Popen(command, env=inherited | settings) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss >> 10} MiB"


def measure_program(body: str, prefix: Path, folder: Path) -> list[str]:
    source, program, trace = folder / "main.cpp", folder / "main", folder / "trace.json"
    source.write_text(PROGRAM % body)
    flags: list[str | Path] = ["-std=c++20", "-O2", source, "-o", program]
    forced = {
        "LAMBDAJIT_DEVICE": "cpu",
        "LAMBDAJIT_JIT": "always",
        "LAMBDAJIT_CACHE_DIR": str(folder / "cache"),
        "LAMBDAJIT_TRACE": str(trace),
    }
    cells = [
        measure(["clang++-22", "-c", f"-I{prefix / 'include'}", *flags]),
        measure([prefix / "bin/lambdajit++", *flags]),
        measure([program], LAMBDAJIT_CACHE_SIZE="0"),
        measure([program], **forced),
        measure([program], **forced),
    ]
    calls = [
        event["args"] for event in json.loads(trace.read_text())["traceEvents"] if event["cat"] == "call"
    ]
    ways = Counter("JIT code" if call["code"] == "jit" else call["reason"] for call in calls)
    return [*cells, "; ".join(f"{count}: {way}" for way, count in ways.items())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build folder, or where LambdaJIT is installed")
    parser.add_argument("--sites", type=int, nargs="*", default=[100, 1000])
    parser.add_argument("--lines", type=int, nargs="*", default=[500, 5000])
    given = parser.parse_args()
    programs = {f"{count:,} call sites": many_sites(count) for count in given.sites}
    programs |= {f"A lambda of {lines:,} lines": long_lambda(lines) for lines in given.lines}

    columns = "Build, no plugin | Build | Run, defaults | Run, cold cache | Run, warm cache | Forced calls"
    print(f"| Program | {columns} |\n| --- |{' ---: |' * 5} --- |")
    for name, body in programs.items():
        with tempfile.TemporaryDirectory() as folder:
            cells = measure_program(body, given.prefix.resolve(), Path(folder))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
