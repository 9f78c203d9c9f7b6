#!/usr/bin/python3
"""Compiled cases for replay.cpp to run somewhere else.

replay.py pack FOLDER TARGET [CASE...]    Each kind of emitted kernel, and each case's first input.
replay.py pack-int8 FOLDER TARGET         Products whose sums are exact, on each integer dot step.
replay.py check FOLDER                    Compares what replay wrote with the interpreter's and Paddle's answers.
"""

import io
import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DTYPES = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "i4", "i8", "f2", "u2", "f4", "f8")]
SAME = "before=[1,1], after=[1,1]"
# The name, a pattern for the kernel that it must reach, the input's type and sizes, and the result.
# No size is a multiple of a vector, so that each kernel's edges run too. {?} stands for seeded weights.
KERNELS = [
    ("matmul", r"matmul_\w+", "n,70", (29, 70), "tanh(matmul(%x, f32[70,83]{?}))"),
    ("scores", r"matmul_\w+", "n,40", (37, 40), "matmul(%x, transpose(%x, axes=[1,0]))"),
    ("pointwise", r"conv2d_1x1_\w+", "1,h,w,24", (1, 9, 13, 24), "conv2d(%x, f32[70,24,1,1]{?})"),
    ("direct", r"conv2d_3x3_3to20", "1,h,w,3", (1, 15, 21, 3), f"conv2d(%x, f32[20,3,3,3]{{?}}, {SAME})"),
    ("winograd", r"\w+winograd\w+", "1,h,w,35", (1, 13, 18, 35), f"conv2d(%x, f32[51,35,3,3]{{?}}, {SAME})"),
    ("depthwise", r"depthwise_\w+", "1,h,w,40", (1, 9, 14, 40), f"conv2d(%x, f32[40,1,3,3]{{?}}, {SAME}, groups=40)"),
    (
        "chain",
        r"\w+\+\w+\+\w+",
        "1,h,w,8",
        (1, 11, 19, 8),
        f"""conv2d(tanh(conv2d(tanh(conv2d(%x, f32[19,8,1,1]{{?}})), f32[19,1,3,3]{{?}}, {SAME}, groups=19)),
                   f32[8,19,1,1]{{?}})""",
    ),
    (
        "loops",
        r"\w*softmax\w*",
        "n,m",
        (7, 53),
        """softmax(%x, axis=1), reduce(exp(%x), kind=sum, axes=[0]), transpose(sigmoid(%x), axes=[1,0]),
           sin(%x), power(abs(%x), %x), round_even(%x), concatenate(%x, cumsum(%x, axis=1), axis=1)""",
    ),
]


def tirc(*words):
    subprocess.run([ROOT / "build/tirc", *words], check=True, stdout=subprocess.DEVNULL)


def write_case(stem, inputs, wanted, rtol, atol):
    with stem.with_suffix(".in").open("wb") as file:
        for array in np.load(inputs).values():
            np.array([DTYPES.index(array.dtype), array.ndim, *array.shape, array.nbytes], "i8").tofile(file)
            array.tofile(file)
    shutil.copy(wanted, stem.with_suffix(".want"))
    stem.with_suffix(".json").write_text(json.dumps([rtol, atol]))


def pack_text(stem, text, x, rtol=1e-3, atol=1e-4):  # The defaults of tirc check.
    inputs, wanted = stem.with_suffix(".in.npz"), stem.with_suffix(".want.npz")
    np.savez(inputs, x=x.astype("f4"))
    tirc("run", text, "--inputs", inputs, "--interpret", "-o", wanted)
    write_case(stem, inputs, wanted, rtol, atol)


def pack(folder, target, *cases):
    random = np.random.default_rng(0)

    def seeded(match):
        shape = json.loads(match[1])
        values = random.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[1:]))
        return f"f32{match[1]}{{{', '.join(f'{value:.4f}' for value in values.flat)}}}"

    for name, kernel, sizes, shape, result in KERNELS:
        text, artifact = folder / f"{name}.tir", folder / f"{name}.tirc"
        result = re.sub(r"f32(\[[\d,]+\])\{\?\}", seeded, result)
        text.write_text(f"tir 1 function(%x: f32[{sizes}]) {{ return {result} }}")
        tirc("compile", text, "-o", artifact, "--target", target)
        # An artifact's symbols are lines of an offset, a size, and a kernel's name with its hash.
        assert re.search(rf" {kernel}\.[0-9a-f]{{16}}\n".encode(), artifact.read_bytes()), f"{name} has no {kernel}"
        pack_text(folder / name, text, random.uniform(-2, 2, shape))
    sample = ROOT / "tests/driver/samples/version1"
    shutil.copy(sample.with_suffix(".tirc"), folder)
    pack_text(folder / sample.name, sample.with_suffix(".tir"), random.uniform(-9, 9, (5, 3)))
    for case in map(Path, cases):
        facts = json.loads((case / "case.json").read_text())
        shapes = [f"--shape={name}={dims}" for name, dims in facts.get("shapes", {}).items()]
        tirc("compile", case / facts["model"], "-o", folder / f"{case.name}.tirc", "--target", target, *shapes)
        write_case(folder / case.name, case / "in_0.npz", case / "want_0.npz", facts["rtol"], facts["atol"])


def pack_integers(folder, target):
    random = np.random.default_rng(0)
    weights = ", ".join(map(str, random.choice([-128, -1, 126, 127], 510 * 83)))
    whole = "minimum(maximum(round_even(%x), f32[]{0}), f32[]{127})"
    (text := folder / "whole.tir").write_text(
        f"tir 1 function(%x: f32[h,n,510]) {{ return matmul({whole}, f32[510,83]{{{weights}}}) }}"
    )
    for precision in ("int16", "int8"):
        stem = folder / f"{target}-{precision}"
        tirc("compile", text, "-o", f"{stem}.tirc", "--target", f"{target}+apart", "--precision", precision)
        if f"_{precision}.".encode() not in Path(f"{stem}.tirc").read_bytes():
            Path(f"{stem}.tirc").unlink()
            assert precision == "int16", f"{target} has no int8 kernel"
            continue
        pack_text(stem, text, random.uniform(-50, 300, (1, 29, 510)), 0, 0)


def read_tensors(path):
    file = io.BytesIO(path.read_bytes())
    while start := file.read(16):
        dtype, rank = np.frombuffer(start, "i8")
        *shape, size = np.frombuffer(file.read(8 * rank + 8), "i8")
        yield np.frombuffer(file.read(size), DTYPES[dtype]).reshape(shape)


def check(folder):
    artifacts, failed = sorted(folder.glob("*.tirc")), 0
    for artifact in artifacts:
        rtol, atol = json.loads(artifact.with_suffix(".json").read_text())
        wanted = list(np.load(artifact.with_suffix(".want")).values())
        try:
            results = zip(read_tensors(artifact.with_suffix(".out")), wanted, strict=True)
            for (got, want), bound in zip(results, np.broadcast_to(atol, len(wanted)), strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), f"got {got.dtype}{got.shape}"
                np.testing.assert_allclose(got, want, rtol, bound)
        except (AssertionError, OSError, ValueError) as error:
            print(f"FAILED {artifact.stem}: {error}")
            failed += 1
    print(f"{len(artifacts) - failed} passed, {failed} failed")
    return failed > 0 or not artifacts


if __name__ == "__main__":
    sys.exit({"pack": pack, "pack-int8": pack_integers, "check": check}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:]))
