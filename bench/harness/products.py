"""Each large constant product's share of the FMA peak, timed inside its model, where its weights are cold."""

import re
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from . import table
from .cases import Case
from .compare import Plan

PRODUCT = re.compile(r"(?:matmul|conv2d_1x1)_(\d+)to(\d+)")
DEPTHS = range(256, 4097)
LEAST_ROWS = 64
LEAST_SHARE = 0.8


def fma_peak(program: Path) -> float:
    text = subprocess.run([program, "peak"], capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"FMA peak: ([\d.]+)", text)[0])


def run_products(plan: Plan, cases: list[Case], machine_limits: Path) -> bool:
    layout = table.Table("Model", "Products", "Lowest share", "Of", "Median share")
    print(layout.head())
    lowest = []
    for case in cases:
        rounds = defaultdict(list)
        with TemporaryDirectory() as scratch:
            artifact = plan.tirc.compile(case, Path(scratch))
            for _ in range(plan.rounds):
                peak = fma_peak(machine_limits)
                for index, kernel in enumerate(artifact.profile()):
                    if not (found := PRODUCT.fullmatch(kernel["name"])):
                        continue
                    depth, columns = map(int, found.groups())
                    if depth in DEPTHS and kernel["gflops"] * kernel["ms"] * 1e6 >= 2 * LEAST_ROWS * depth * columns:
                        rounds[index, kernel["name"]].append(kernel["gflops"] / peak)
        if shares := sorted((plan.summarise(values), name) for (_, name), values in rounds.items()):
            (share, name), median = shares[0], statistics.median(share for share, _ in shares)
            print(layout.line(case.name, len(shares), f"{share:.0%}", name, f"{median:.0%}"), flush=True)
            lowest.append(share)
    return min(lowest, default=1) >= LEAST_SHARE
