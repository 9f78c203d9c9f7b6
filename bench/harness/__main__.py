"""Time tirc beside ONNX Runtime, OpenVINO, MNN and Paddle Inference.

modes:
  latency   the time of a call at each model's usual size (the default)
  sizes     the total time of calls that each have a new size, with the peers in their dynamic mode
  memory    peak resident memory
  startup   tirc's compile time, load time and first call, against their limits
  growth    tirc's time and memory for ten times the pixels, against a limit of twelve times
  scaling   compiling ten times the inputs, and a loop of ten times the turns, against a limit of fifteen times
  products  each large constant product's share of the FMA peak, against a least share of 80%
  batch     tirc's time for each sample of a batch (--batch, or 6), over its time for a lone one
  precision tirc's int16 and int8 beside its float32, and beside the int8 of OpenVINO and ONNX Runtime
  quantised the error of tirc's int8 and of Paddle's, on the quantised models given to --models
  families  single calls of Paddle's API (bench/families.txt, or --only some), beside Paddle Inference
  concat    the concatenate kernel beside memcpy, Eigen and ONNX Runtime, and the gain of inlining it
  publish   write the results in --json into --page, as a table and a chart

modes that read pages, after scripts/check-clients (see docs/ocr.md):
  paddleocr        unchanged PaddleOCR's time for a page, on tirc and on ONNX Runtime
  paddleocr-start  its time to a first line of text, on Paddle and on tirc
  reader           tirc.ocr's time and memory for a page, beside RapidOCR on ONNX Runtime and OpenVINO
  reader-accuracy  the lines of drawn scans and photographs that tirc.ocr, PaddleOCR and RapidOCR read rightly
  reader-memory    tirc.ocr's memory over 500 pages of different sizes
  reader-precision tirc.ocr's time for a page with each --precision
  precision-accuracy  what int16 and int8 change in 1,000 drawn lines, and in the detectors' masks

The exit status is 1 if tirc fails, gives a wrong answer or exceeds a limit.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from . import startup, table
from .batch import run_batch
from .cases import Case
from .compare import COMPARISONS, Plan
from .concat import run_concat
from .families import run_families
from .growth import run_growth
from .isolate import EngineError
from .pages import PAGE_MODES
from .peers import PEERS
from .precision import run_precision
from .products import run_products
from .publish import publish
from .quantised import run_quantised
from .results import TIRC, Report, Row
from .scaling import run_scaling
from .tirc_cli import Tirc

ROOT = Path(__file__).resolve().parents[2]
ENGINES = [TIRC, *PEERS]
STATISTICS: dict[str, Callable[[list[float]], float]] = {"median": statistics.median, "min": min}
SIZES_MODEL = "ppocr_v5_mobile_det_pir"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bench/run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    modes = [*COMPARISONS, "startup", "growth", "scaling", "products", "batch", "families", "concat", "publish"]
    modes += ["precision", "precision-accuracy", "quantised", *PAGE_MODES]
    add("mode", nargs="?", default="latency", choices=modes, metavar="MODE")
    add("--models", nargs="+", metavar="M", help="case folders, or names under $TIRC_MODELS (bench/models.txt)")
    add("--engines", nargs="+", metavar="E", default=ENGINES, choices=ENGINES, help="of %(choices)s (all)")
    add("--threads", nargs="+", metavar="N", type=positive, default=[1], help="thread counts (1)")
    add("--batch", metavar="N", type=positive, help="a batch size other than the usual one")
    add("--size", metavar="DIMS", help="another size for the first input, such as 6x3x48x1440")
    add("--rounds", metavar="N", type=positive, default=5, help="turns that each engine takes (%(default)s)")
    add("--round-ms", metavar="MS", type=positive, default=200, help="length of a turn (%(default)s)")
    add("--statistic", choices=STATISTICS, default="median", help="over the rounds (median); min suits a busy machine")
    add("--calls", metavar="N", type=positive, default=200, help="number of new sizes (%(default)s)")
    add("--only", metavar="REGEX", default="", help="the calls of `families` that match, each as 'FAMILY: CALL'")
    add("--tirc", metavar="FILE", type=Path, default=ROOT / "build/tirc", help="the program (build/tirc)")
    add("--target", default="host", help="what tirc compiles for (host)")
    add("--json", metavar="FILE", type=Path, help="where the results go (build/bench-MODE.json)")
    add("--page", metavar="FILE", type=Path, default=ROOT / "docs/performance.md", help="(docs/performance.md)")
    return parser


def load_cases(options: argparse.Namespace) -> list[Case]:
    listed = re.findall(r"^\w+$", (ROOT / "bench/models.txt").read_text(), re.MULTILINE)
    store = Path(os.environ.get("TIRC_MODELS", Path.home() / ".cache/tirc-models"))
    cases = []
    for name in options.models or ([SIZES_MODEL] if options.mode in ("sizes", "growth") else listed):
        folder = Path(name) if "/" in name else store / name
        if not (folder / "case.json").exists():
            raise ValueError(f"{folder} has no case.json: set TIRC_MODELS, or give case folders to --models")
        cases.append(Case.load(folder.resolve(), options.batch, options.size))
    return cases


def cpu_name() -> str:
    info = Path("/proc/cpuinfo").read_text()
    isa = "AVX-512" if " avx512f" in info else "AVX2" if " avx2" in info else "SSE"
    name = re.findall(r"model name\s*: (.*)", info)[0]
    return f"{name} ({isa})"


def run_comparison(options: argparse.Namespace, plan: Plan, cases: list[Case]) -> bool:
    comparison = COMPARISONS[options.mode]
    versions = {e: plan.tirc.call("--version").split()[-1] if e == TIRC else version(e) for e in plan.engines}
    report = Report(str(comparison.__doc__), cpu_name(), shlex.join(["bench/run", *sys.argv[1:]]), versions)
    complete = True

    def measure() -> Iterator[Row]:
        nonlocal complete
        for threads in options.threads:
            for case in cases:
                try:
                    report.rows.append(Row(case.name, case.size, threads, comparison(plan, case, threads)))
                except EngineError as error:
                    print(f"{case.name} cannot be compared: {error}", file=sys.stderr)
                    complete = False
                    continue
                options.json.write_text(json.dumps(asdict(report), indent=1))
                yield report.rows[-1]

    for line in table.lines(report, measure(), details=True):
        print(line, flush=True)
    return complete and not any(row.tirc_is_faulty for row in report.rows)


def run_startup(options: argparse.Namespace, plan: Plan, cases: list[Case]) -> bool:
    layout = table.Table("Model", "Threads", "Compile s", "Load ms", "First ms", "Later ms")
    print(layout.head())
    results, faults = [], []
    for threads in options.threads:
        for case in cases:
            try:
                result = startup.measure(plan, case, threads)
            except EngineError as error:
                faults.append(f"- {case.name}: {error}")
                continue
            results.append(asdict(result))
            times = (result.compile_seconds, result.load_ms, result.first_ms, result.later_ms)
            print(layout.line(case.name, threads, *map(table.number, times)), flush=True)
            faults += [f"- {case.name}: {excess}" for excess in result.excesses()]
    options.json.write_text(json.dumps({"cpu": cpu_name(), "rows": results}, indent=1))
    print("", *faults or ["All are within the limits."], sep="\n")
    return not faults


def run(options: argparse.Namespace) -> bool:
    if options.mode == "publish":
        saved = options.json or ROOT / "build/bench-latency.json"
        publish(Report.from_json(json.loads(saved.read_text())), options.page)
        return True
    if options.mode in PAGE_MODES:
        return PAGE_MODES[options.mode](options.threads, options.rounds)
    if (TIRC in options.engines or options.mode in ("startup", "growth", "batch")) and not options.tirc.exists():
        raise ValueError(f"{options.tirc} does not exist: run scripts/build, or give --tirc")
    options.json = options.json or ROOT / f"build/bench-{options.mode}.json"
    options.json.parent.mkdir(parents=True, exist_ok=True)
    engines = [engine for engine in ENGINES if engine in options.engines]
    tirc = Tirc(options.tirc.resolve(), options.target)
    if options.mode == "concat":
        return run_concat(tirc, options.rounds)
    plan = Plan(engines, tirc, options.rounds, options.round_ms, options.calls, STATISTICS[options.statistic])
    if options.mode == "families":
        return run_families(plan, options.only)
    if options.mode == "scaling":
        return run_scaling(plan)
    if options.mode == "products":
        return run_products(plan, load_cases(options), options.tirc.resolve().parent / "bench/machine-limits")
    if options.mode == "precision":
        run_precision(plan, load_cases(options), options.threads)
        return True
    if options.mode == "precision-accuracy":
        from .precision_accuracy import run_precision_accuracy

        run_precision_accuracy(tirc)
        return True
    if options.mode == "quantised":
        run_quantised(tirc, load_cases(options))
        return True
    if options.mode == "batch":
        run_batch(plan, load_cases(options), options.batch or 6, options.threads)
        return True
    if options.mode == "growth":
        return run_growth(plan, load_cases(options), options.threads)
    return (run_startup if options.mode == "startup" else run_comparison)(options, plan, load_cases(options))


if __name__ == "__main__":
    parser = make_parser()
    try:
        sys.exit(0 if run(parser.parse_args()) else 1)
    except (OSError, ValueError, EngineError) as error:
        parser.error(str(error))
