"""Times whole page readers: PaddleOCR on each of its engines, and tirc.ocr beside RapidOCR."""

import json
import os
import shutil
import statistics
import subprocess
import sysconfig
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from . import page_worker
from .cases import Case
from .convert import to_onnx
from .isolate import EngineError
from .table import Table, number, ratio

Answer = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
CLIENTS = Path(os.environ.get("TIRC_CLIENTS", Path.home() / ".cache/tirc-clients"))
PACKAGE = ROOT / "build-python/site"
PAGE, MODELS = CLIENTS / "work/page.jpg", CLIENTS / "work/models"
READER = "tirc.ocr/float32"
PAGES_OF_MANY_SIZES = 500
MOST_GROWTH = 1.1


class Worker:
    """A page reader in a process of its own, held to `threads` CPUs, and with no network."""

    def __init__(self, name: str, threads: int, compile_cache: str | None = None) -> None:
        self.name = name
        environment = os.environ | {
            "PYTHONPATH": str(CLIENTS / "paddle" if name == "paddleocr/paddle" else PACKAGE),
            "OPENVINO_FOLDER": sysconfig.get_path("platlib"),
            "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True",
            "PADDLE_PDX_CACHE_HOME": str(CLIENTS / "work/paddlex"),
            "HF_HUB_OFFLINE": "1",
            "OMP_NUM_THREADS": str(threads),
            "OPENCV_FOR_THREADS_NUM": str(threads),
            **({"TIRC_CACHE_DIR": compile_cache} if compile_cache else {}),
        }
        python = ["unshare", "--map-root-user", "--net", str(CLIENTS / "new/bin/python"), "-P"]
        command = [*python, page_worker.__file__, name, str(threads), str(MODELS)]
        log = None if os.environ.get("TIRC_BENCH_VERBOSE") else subprocess.DEVNULL
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment, text=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def read(self, picture: Path) -> Answer:
        assert self._process.stdin and self._process.stdout
        print(picture, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise EngineError(f"{self.name} failed: TIRC_BENCH_VERBOSE=1 shows why")
        return json.loads(answer)


def _prepare() -> Path:
    """Gives the peers their ONNX files. Returns a picture of the page's first line, which runs every model once."""
    from PIL import Image

    if not PAGE.exists() or not PACKAGE.exists():
        raise ValueError("the clients, their page or the Python package are missing: run scripts/check-clients ocr3")
    heading = PAGE.with_name("heading.png")
    if heading.exists():  # Written last.
        return heading
    for _, name in page_worker.PADDLEOCR_MODELS.values():
        (folder := MODELS / "onnx" / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(MODELS / name / "inference.yml", folder / "inference.yml")
        case = Case(MODELS / name, {"model": "inference.json"}, {})
        shutil.copyfile(to_onnx(case, static=False), folder / "inference.onnx")
    with zipfile.ZipFile(CLIENTS / "wheels/rapidocr_onnxruntime-1.4.4-py3-none-any.whl") as wheel:
        for file in page_worker.RAPIDOCR_MODELS.values():
            (MODELS / "onnx" / file).write_bytes(wheel.read(f"rapidocr_onnxruntime/models/{file}"))
    Image.open(PAGE).crop((130, 90, 450, 164)).save(heading)
    return heading


def right_lines(texts: Sequence[str], truth: Sequence[str]) -> int:
    """Spaces aside: the Chinese models, which read the page, often drop them."""
    found, wanted = (Counter(line.replace(" ", "") for line in lines) for lines in (texts, truth))
    return (found & wanted).total()


def _race(names: list[str], threads: int, rounds: int) -> None:
    """The readers take turns on the page. The first is the one that the others are compared with."""
    heading, truth = _prepare(), PAGE.with_suffix(".txt").read_text().splitlines()
    for name in names:
        if "tirc" in name:
            with Worker(name, threads) as filler:  # So that the compiler's memory is not counted.
                filler.read(heading)
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(name, threads)) for name in names]
        for worker in workers:
            worker.read(heading)
        turns = [[worker.read(PAGE) for worker in workers] for _ in range(rounds)]
    layout = Table("Reader", "Threads", "Seconds", "Ratio", "CPU seconds", "CPU ratio", "Peak MB", "Right lines")
    print(layout.head())
    for place, name in enumerate(names):
        cells = []
        for key in ("seconds", "cpu_seconds"):
            cells.append(number(statistics.median(turn[place][key] for turn in turns)))
            cells.append(ratio(statistics.median(turn[place][key] / turn[0][key] for turn in turns)))
        last = turns[-1][place]
        print(layout.line(name, threads, *cells, number(last["peak_mb"]), right_lines(last["texts"], truth)))
    print(flush=True)


def run_paddleocr(thread_counts: list[int], rounds: int) -> bool:
    for threads in thread_counts:
        _race(["paddleocr/tirc", "paddleocr/onnxruntime"], threads, rounds)
    return True


def run_reader(thread_counts: list[int], rounds: int) -> bool:
    for threads in thread_counts:
        _race([READER, "rapidocr/onnxruntime", "rapidocr/openvino"], threads, rounds)
    return True


def run_reader_precision(thread_counts: list[int], rounds: int) -> bool:
    for threads in thread_counts:
        _race([READER, "tirc.ocr/int16", "tirc.ocr/int8"], threads, rounds)
    return True


def _start(name: str, threads: int, compile_cache: str) -> tuple[float, float]:
    """Seconds and CPU seconds from a new process to the text of one line."""
    heading, start = _prepare(), time.perf_counter()
    with Worker(name, threads, compile_cache) as worker:
        cpu_seconds = worker.read(heading)["total_cpu_seconds"]
        return time.perf_counter() - start, cpu_seconds


def run_start(thread_counts: list[int], rounds: int) -> bool:
    starts = {"Paddle": "paddleocr/paddle", "tirc, empty cache": "paddleocr/tirc", "tirc, later": "paddleocr/tirc"}
    layout = Table("PaddleOCR on", "Threads", "Seconds", "Ratio", "CPU seconds", "CPU ratio")
    print(layout.head())
    for threads in thread_counts:
        turns = []
        for _ in range(rounds):
            with TemporaryDirectory() as cache:
                turns.append([_start(name, threads, cache) for name in starts.values()])
        for place, title in enumerate(starts):
            cells = []
            for clock in (0, 1):
                cells.append(number(statistics.median(turn[place][clock] for turn in turns)))
                cells.append(ratio(statistics.median(turn[place][clock] / turn[0][clock] for turn in turns)))
            print(layout.line(title, threads, *cells), flush=True)
    return True


def run_accuracy(thread_counts: list[int], rounds: int) -> bool:
    from . import drawn_pages

    _prepare()
    subprocess.run([ROOT / "scripts/setup", "fonts-dejavu-core", "fonts-dejavu-extra"], check=True)
    names = [READER, "paddleocr/onnxruntime", "rapidocr/onnxruntime"]
    layout = Table("Picture", "Lines", *names)
    print(layout.head())
    rows = []
    with ExitStack() as stack:
        picture = Path(stack.enter_context(TemporaryDirectory()), "page.png")
        workers = [stack.enter_context(Worker(name, thread_counts[-1])) for name in names]
        for seed, (title, style) in enumerate(drawn_pages.STYLES.items(), 100):
            image, truth = drawn_pages.draw(style, seed)
            image.save(picture, compress_level=1)
            rows.append([len(truth), *(right_lines(worker.read(picture)["texts"], truth) for worker in workers)])
            print(layout.line(title, *rows[-1]), flush=True)
    lines, ours, *theirs = map(sum, zip(*rows, strict=True))
    print(layout.line("**All**", lines, ours, *theirs))
    return ours >= max(theirs)


def run_memory(thread_counts: list[int], rounds: int) -> bool:
    from . import drawn_pages

    heading = _prepare()
    subprocess.run([ROOT / "scripts/setup", "fonts-dejavu-core"], check=True)
    marks = range(100, PAGES_OF_MANY_SIZES + 1, 100)
    layout = Table("Resident MB, mean over", "Threads", *(f"{mark - 99} to {mark}" for mark in marks), "Peak MB")
    print(layout.head())
    is_flat = True
    for threads in thread_counts:
        with Worker(READER, threads) as filler:
            filler.read(heading)
        with TemporaryDirectory() as folder, Worker(READER, threads) as worker:
            answers = []
            for image in drawn_pages.of_many_sizes(PAGES_OF_MANY_SIZES):
                image.save(picture := Path(folder, "page.jpg"))
                answers.append(worker.read(picture))
        means = [statistics.mean(answer["resident_mb"] for answer in answers[mark - 100 : mark]) for mark in marks]
        print(layout.line("pages", threads, *map(number, means), number(answers[-1]["peak_mb"])), flush=True)
        is_flat &= means[-1] <= MOST_GROWTH * means[1]
    return is_flat


PAGE_MODES: dict[str, Callable[[list[int], int], bool]] = {
    "paddleocr": run_paddleocr,
    "paddleocr-start": run_start,
    "reader": run_reader,
    "reader-accuracy": run_accuracy,
    "reader-precision": run_reader_precision,
    "reader-memory": run_memory,
}
