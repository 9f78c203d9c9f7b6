"""Runs tirc on one exported case."""

import os
import subprocess
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

# Float32 sums in another order stay within this; a wrong formula does not.
TOLERANCE = ["--rtol", "1e-4", "--atol", "1e-4"]
SECONDS_FOR_A_CHECK = 120


class Verdict(StrEnum):
    RIGHT = "right"
    REFUSED = "refused"  # As unsupported, by name.
    WRONG = "wrong"
    FAILED = "failed"  # With any other error.


BY_EXIT_STATUS = {0: Verdict.RIGHT, 1: Verdict.WRONG, 3: Verdict.REFUSED}


def judge(tirc: Path, folder: Path, interpret: bool) -> tuple[Verdict, str]:
    """The verdict, and what tirc said."""
    with TemporaryDirectory() as cache:  # Through it, one artifact serves every batch size.
        for inputs in sorted(folder.glob("in_*.npz")):
            wanted = inputs.with_name(inputs.name.replace("in_", "want_"))
            command = [str(word) for word in (tirc, "check", folder, "--inputs", inputs, "--expect", wanted)]
            try:
                done = subprocess.run(
                    [*command, *TOLERANCE, *(["--interpret"] if interpret else ["--threads", "1"])],
                    env=os.environ | {"TIRC_CACHE_DIR": cache},
                    capture_output=True,
                    text=True,
                    timeout=SECONDS_FOR_A_CHECK,
                )
            except subprocess.TimeoutExpired:
                return Verdict.FAILED, f"it took over {SECONDS_FOR_A_CHECK} s"
            if done.returncode:
                lines = [line for line in (done.stdout + done.stderr).splitlines() if ": ok, " not in line]
                said = " ".join(" ".join(lines).replace(f"{folder}/", "").split())
                return BY_EXIT_STATUS.get(done.returncode, Verdict.FAILED), said
    return Verdict.RIGHT, ""
