"""Run the benchmarks and write one table: python -m benchmarks [NAME...] [--device cuda]."""

import argparse
import importlib
import os
import pkgutil
import subprocess
import sys
from dataclasses import astuple, fields
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

import benchmarks
from benchmarks.harness import Bench, Row, Unavailable
from fluxml.system.process import tune_process

# These compare accuracy, and take hours. Their figures are on the pages of what they measure.
ACCURACY = ["automl", "drift", "forecasts", "gapfill_accuracy", "gapfill_budgets", "gapfill_towers"]


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    known = [
        m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "harness" and m.name[0] != "_"
    ]
    speed = [name for name in known if name not in ACCURACY]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"default: {', '.join(speed)}; also {', '.join(ACCURACY)}"
    )
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks.md"))
    arguments = parser.parse_args()
    tune_process()  # as the commands do; it serves the peers too
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    torch.set_num_threads(arguments.threads)

    columns = [field.name for field in fields(Row)]
    lines = [line(columns), line(["---"] * len(columns))]
    print(*lines, sep="\n")
    failed = []
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or speed:
        try:
            module = importlib.import_module(f"benchmarks.{name}")
            with threadpool_limits(arguments.threads):
                for row in module.measure(Bench(arguments.device, arguments.threads)):
                    lines.append(line([{True: "yes", False: "no"}.get(cell, cell) for cell in astuple(row)]))
                    print(lines[-1], flush=True)
                    arguments.out.write_text("\n".join(lines) + "\n", encoding="utf-8")
        except (Unavailable, ModuleNotFoundError) as reason:
            print(f"{name} was skipped: {reason}", flush=True)
        except subprocess.CalledProcessError as failure:
            print(f"{name} failed: {failure}", (failure.stderr or b"")[-2000:], sep="\n", flush=True)
            failed.append(name)
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
