"""Export calls of Paddle's public API with an open batch, and compare tirc's answers with Paddle's.

The exit status is 1 unless 97% of the calls are right, the rest are refused by name, and every public
function has a call.
"""

import argparse
import json
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .judge import Verdict, judge
from .store import Store
from .table import HERE, Call, load_calls, names_without_ops

LEAST_SHARE_RIGHT = 0.97


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("scripts/sweep", description=__doc__)
    add = parser.add_argument
    add("pythons", nargs="+", type=Path, metavar="PYTHON", help="with Paddle 2.6 for legacy files, or 3 for JSON")
    add("--only", metavar="REGEX", default="", help="the calls that match, each as 'TOPIC: CALL'")
    add("--again", action="store_true", help="leave out the calls that were right the last time")
    add("--interpret", action="store_true", help="check the interpreter, and compile nothing")
    add("--export-only", action="store_true", help="list what Paddle cannot export, and do not run tirc")
    add("--jobs", type=int, default=2, help="(%(default)s)")
    add("--tirc", type=Path, default=HERE.parents[1] / "build/tirc", help="(build/tirc)")
    add("--cache", type=Path, default=Path.home() / ".cache/tirc-sweep", help="for the cases (~/.cache/tirc-sweep)")
    return parser


def report_coverage(store: Store, calls: list[Call], exported: list[Call]) -> bool:
    wanted = store.public_names - names_without_ops()
    tried, covered = ({function for call in some for function in call.functions} for some in (calls, exported))
    print(f"Paddle {store.version}: the exported calls cover {len(wanted & covered)} of {len(wanted)} functions")
    print("  Paddle exports no call of:", *sorted(wanted & tried - covered))
    if wanted - tried:
        print("  MISSING from calls/ and no_ops.txt:", *sorted(wanted - tried))
    return wanted <= tried


def report_verdicts(store: Store, calls: list[Call], options: argparse.Namespace) -> bool:
    file = store.root / ("interpreted.json" if options.interpret else "compiled.json")
    verdicts: dict[str, str] = json.loads(file.read_text()) if file.exists() else {}
    due = [call for call in calls if not options.again or verdicts.get(call.text) != Verdict.RIGHT]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda call: judge(options.tirc, store.folder(call), options.interpret), due)
        for call, (verdict, said) in zip(due, results, strict=True):
            verdicts[call.text] = verdict
            if verdict != Verdict.RIGHT:
                print(f"{verdict.upper()} {store.version}/{call.folder_name}: {call.text}\n    {said}", flush=True)
    file.write_text(json.dumps(verdicts))
    counts = Counter(Verdict(verdicts[call.text]) for call in calls)
    share = counts[Verdict.RIGHT] / max(len(calls), 1)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
    print(f"Paddle {store.version}: of {len(calls)} calls, {tally}; {share:.1%} are right")
    return share >= LEAST_SHARE_RIGHT and not counts[Verdict.WRONG] and not counts[Verdict.FAILED]


def sweep(store: Store, options: argparse.Namespace) -> bool:
    calls = [call for call in load_calls(store.public_names) if re.search(options.only, f"{call.topic}: {call.text}")]
    calls = [call for call in calls if store.offers(call)]
    store.export(calls)
    exported = [call for call in calls if not store.export_failure(call)]
    if options.export_only:
        for call in calls:
            if failure := store.export_failure(call):
                print(f"UNEXPORTED {store.version}: {call.text}\n    {failure}")
    passed = options.export_only or report_verdicts(store, exported, options)
    return (bool(options.only) or report_coverage(store, calls, exported)) and passed


if __name__ == "__main__":
    parser = make_parser()
    options = parser.parse_args()
    try:
        passes = [sweep(Store(python, options.cache), options) for python in options.pythons]
    except (OSError, re.error) as error:
        parser.error(str(error))
    sys.exit(0 if all(passes) else 1)
