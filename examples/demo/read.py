#!/usr/bin/python3
"""Print the text in a picture of one line of capitals and digits, using the tirc command."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from text_line import decode, to_input


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tirc", help="the tirc program")
    parser.add_argument("model", help="the recogniser, compiled or not")
    parser.add_argument("picture")
    options = parser.parse_args()
    try:
        pixels = to_input(Image.open(options.picture))
    except OSError as error:
        parser.error(f"cannot read the picture: {error}")

    with tempfile.TemporaryDirectory() as scratch:
        given, answer = Path(scratch, "x.npy"), Path(scratch, "out.npz")
        np.save(given, pixels)
        command = [options.tirc, "run", options.model, "--input", f"x={given}", "-o", answer]
        if status := subprocess.run(command, check=False).returncode:
            return status
        with np.load(answer) as outputs:
            (scores,) = outputs.values()
    print(f"{Path(options.picture).name} reads: {decode(scores[0])}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
