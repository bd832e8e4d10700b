#!/usr/bin/env python3
"""Compares the output of generated programs with that of the same source built by Clang alone."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import host_code
import nests

HERE = Path(__file__).resolve().parent
FLAGS = ["-std=c++20", "-w", "-O2", f"-I{HERE.parent.parent}"]
# The values of `lambdajit_meeting` whose absence a result can show.
MEETINGS = {"anything": 0, "read": 1, "write": 2, "call": 3, "return": 4, "release": 12, "string": 14}
# What a call's reason or details say if the mechanism under test has served it.
SIGNS = {"nests": "as a nest", "loops": "proven independent", "fences": "fused as call"}


class Pair:
    """A program as we build it, and what it should print."""

    def __init__(self, prefix: Path, folder: Path, kind: str, seeds: range) -> None:
        self.folder = folder
        source = folder / "program.cpp"
        # Before C++20, the members of a string are the library's own code.
        flags = [*FLAGS, "-std=c++17"] if kind == "fences" else FLAGS
        driver = [str(prefix / "bin/lambdajit++"), *flags, "-fverify-intermediate-code"]
        clang = [os.environ.get("LAMBDAJIT_CLANG", "clang++-22"), *flags]
        ours, theirs = [*driver, str(source)], [*clang, "-DREFERENCE", str(source)]
        if kind == "fences":
            source.write_text(host_code.write_program(seeds))
            helpers = str(HERE / "host_helpers.cpp")
            self.build([*driver, "--stdpar", "-DWITH_FENCES", "-c", helpers, "-o", "with.o"])
            self.build([*clang, "-c", helpers, "-o", "without.o"])
            self.build([*clang, "-DREFERENCE", "-DWITH_FENCES", "-c", helpers, "-o", "plain.o"])
            ours += ["--stdpar", "--levels=none", "with.o", "without.o", "-Wl,--wrap=lambdajit_meet"]
            theirs += [helpers, "plain.o", "-ltbb"]
        else:
            source.write_text(nests.write_program(seeds, as_loops=kind == "loops"))
            ours += ["--loops", "--levels=v3"] if kind == "loops" else ["--levels=none"]
        self.build([*ours, "-o", "ours"])
        self.build([*theirs, "-o", "theirs"])
        self.expected = self.run("theirs", {})

    def build(self, command: list[str]) -> None:
        subprocess.run(command, cwd=self.folder, check=True)

    def run(self, program: str, settings: dict[str, str]) -> list[str]:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("LAMBDAJIT_")}
        variables |= settings | {"LAMBDAJIT_CACHE_DIR": str(self.folder / "cache")}
        command = ["timeout", "600", str(self.folder / program)]
        ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        return [*ran.stdout.splitlines(), f"status {ran.returncode}"]

    def difference(self, settings: dict[str, str]) -> str | None:
        got = self.run("ours", settings)
        return next((f"{a}, not {b}" for a, b in zip(got, self.expected, strict=False) if a != b), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build folder, or where LambdaJIT is installed")
    parser.add_argument("kind", choices=SIGNS)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument(
        "--cuda", type=Path, metavar="FOLDER", help="also use the libcuda.so.1 in this folder"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs here")
    given = parser.parse_args()

    failures: list[str] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = (given.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        pair = Pair(given.prefix.resolve(), folder, given.kind, range(given.first, given.first + given.seeds))
        trace = folder / "trace.json"
        forced = {"LAMBDAJIT_JIT": "always", "LAMBDAJIT_DEVICE": "cpu", "LAMBDAJIT_THREADS": "3"}
        ways = [{}, forced | {"LAMBDAJIT_JIT": "off"}, forced | {"LAMBDAJIT_TRACE": str(trace)}]
        if given.cuda:
            ways.append(forced | {"LAMBDAJIT_DEVICE": "cuda", "LD_LIBRARY_PATH": str(given.cuda)})
        failures += [f"{found} under {way}" for way in ways if (found := pair.difference(way))]

        calls = [
            event["args"] for event in json.loads(trace.read_text())["traceEvents"] if event["cat"] == "call"
        ]
        for call in calls:
            call["reason"] += "; " + call["details"]
        served = {call["lambda"] for call in calls if SIGNS[given.kind] in call["reason"]}
        print(f"{len(served)} lambdas or loops say '{SIGNS[given.kind]}'")
        if 5 * len(served) < given.seeds:
            failures.append("too few of them")
        failures += [call["reason"] for call in calls if "bug in LambdaJIT" in call["reason"]]
        for name, number in MEETINGS.items() if given.kind == "fences" else []:
            if not pair.difference(forced | {"DROPPED_MEETING": str(number)}):
                failures.append(f"a missing fence of the kind '{name}' goes unseen")
    print("\n".join(failures) or "no difference")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
