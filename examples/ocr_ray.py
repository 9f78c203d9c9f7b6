#!/usr/bin/env python3
"""Read every picture in a folder on Ray Data, and print a line of JSON for each. Needs ray[data] and tirc[ocr].

On a cluster, every node needs tirc, and the pictures, the models and the dictionary at the same paths.
"""

import argparse
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

import ocr
import ray
from tirc import Error
from tqdm import tqdm

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pdf", ".png", ".tif", ".tiff", ".webp"}


class Worker:
    """Ray makes one in each worker process, so each loads the models once."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.reader = ocr.make_reader(options)

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        try:
            lines = self.reader.read(row["path"])
        except Error as error:
            return {"path": row["path"], "text": "", "error": str(error)}
        return {"path": row["path"], "text": "\n".join(line.text for line in lines), "error": ""}


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    ocr.add_reader_options(parser)
    parser.add_argument("--address", default="local", help="a Ray cluster's address (default: start Ray here)")
    parser.add_argument("--workers", type=int, help="default: as many as the CPUs allow")
    options = parser.parse_args()
    options.det, options.rec = options.det.resolve(), options.rec.resolve()
    options.dict = options.dict and options.dict.resolve()
    paths = sorted(str(path) for path in options.folder.resolve().rglob("*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        parser.error(f"there are no pictures in {options.folder}")
    try:
        # Finds a wrong path before Ray starts, and fills the compile cache for this machine's workers.
        ocr.make_reader(options)
    except Error as error:
        parser.error(str(error))
    return options, paths


def main() -> int:
    options, paths = parse_options()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(options.address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    ray.cloudpickle.register_pickle_by_value(ocr)

    workers = options.workers or max(1, int(ray.cluster_resources()["CPU"]) // options.threads)
    pictures = ray.data.from_items([{"path": path} for path in paths], override_num_blocks=min(len(paths), 1000))
    results = pictures.map(
        Worker,
        fn_constructor_args=[options],
        compute=ray.data.ActorPoolStrategy(size=min(workers, len(paths))),
        num_cpus=options.threads,
    )
    unreadable = 0
    for row in tqdm(results.iter_rows(), total=len(paths), unit="picture"):
        unreadable += bool(row["error"])
        found = {"error": row["error"]} if row["error"] else {"lines": row["text"].splitlines()}
        tqdm.write(json.dumps({"path": row["path"], **found}, ensure_ascii=False))
    print(f"{len(paths) - unreadable} pictures read, {unreadable} unreadable", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
