#!/usr/bin/env python3
"""Compares LambdaJIT with the sequential standard algorithms on generated programs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from cases import write_program

HERE = Path(__file__).resolve().parent
LEVELS = ["-O0", "-O2", "-O0 -g", "-O1"]


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)


class Builder:
    def __init__(self, prefix: Path, folder: Path) -> None:
        self.driver = [str(prefix / "bin/lambdajit++"), "-std=c++20", "-w", f"-I{HERE.parent.parent}"]
        self.folder = folder
        sources = [HERE / "harness.cpp", HERE / "callees.cpp"]
        self.objects = [str(folder / f"{source.stem}.o") for source in sources]
        subprocess.run([*self.driver, "-O1", "-c", *sources], cwd=folder, check=True)

    def build(self, seeds: range, level: str) -> Path:
        program = self.folder / f"cases_{seeds.start}"
        source = program.with_suffix(".cpp")
        source.write_text(write_program(seeds))
        link = [*self.objects, "-fuse-ld=lld", "-Wl,--wrap=lambdajit_run", "-o", str(program)]
        subprocess.run([*self.driver, *level.split(), source, *link], check=True)
        return program


def run(program: Path, seeds: range, driver_folder: Path | None, is_quick: bool) -> Findings:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LAMBDAJIT_")}
    if driver_folder:
        variables["LD_LIBRARY_PATH"] = str(driver_folder)
    command = ["timeout", "3000", str(program), *(["--cuda"] if driver_folder else [])]
    command += ["--quick"] if is_quick else []
    ran = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    findings = Findings()
    lines = ran.stdout.splitlines()
    for case in map(json.loads, lines):
        seed, failure = case.pop("seed"), case.pop("failure")
        findings.counts.update(case)
        if failure:
            findings.failures.append(f"seed {seed}: {failure}")
    if len(lines) < len(seeds):
        findings.failures.append(f"seed {seeds[len(lines)]}: ended with status {ran.returncode}")
    return findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build folder, or where LambdaJIT is installed")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=100, help="how many; each gives 1.8 lambdas on average")
    parser.add_argument("--batch", type=int, default=100, help="seeds in one program")
    parser.add_argument("--flags", help="for the programs; by default they take turns at -O0, -O1 and -O2")
    parser.add_argument("--quick", action="store_true", help="insist on JIT code only for even seeds")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--cuda", type=Path, metavar="FOLDER", help="also use the libcuda.so.1 in this folder"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the programs here")
    given = parser.parse_args()
    if min(given.seeds, given.batch, given.jobs) < 1 or given.first < 0:
        parser.error("--seeds, --batch and --jobs start at 1, and --first at 0")

    total = Findings()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(given.jobs) as pool:
        folder = given.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        builder = Builder(given.prefix.resolve(), folder.resolve())
        end = given.first + given.seeds

        def try_batch(start: int) -> Findings:
            seeds = range(start, min(start + given.batch, end))
            level = given.flags or LEVELS[start // given.batch % len(LEVELS)]
            findings = run(builder.build(seeds, level), seeds, given.cuda, given.quick)
            for failure in findings.failures:
                print(f"FAILED at {level}, {failure}")
            print(f"seeds {seeds.start} to {seeds[-1]}: {json.dumps(findings.counts)}", flush=True)
            return findings

        for findings in pool.map(try_batch, range(given.first, end, given.batch)):
            total.counts.update(findings.counts)
            total.failures += findings.failures

    print(f"in all: {json.dumps(total.counts)}\n{len(total.failures)} cases differ")
    if given.seeds >= 30 and 3 * total.counts["parallel_lambdas"] < total.counts["lambdas"]:
        print("fewer than a third of the lambdas ran in parallel")
        return 1
    if given.seeds >= 30 and total.counts["in_lanes"] == 0:
        print("no call is said to have run in lanes")
        return 1
    return 1 if total.failures or total.counts["compiler_faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
