#!/usr/bin/python3
"""The libraries as their users meet them. BUILD names the build folder."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
SAMPLE = ROOT / "tests/driver/samples/version1.tir"


def call(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False)


class Embedding(unittest.TestCase):
    def setUp(self):
        self.artifact = Path(self.enterContext(tempfile.TemporaryDirectory()), "model.tirc")

    def run_on(self, cpu):
        return call("qemu-x86_64", "-cpu", cpu, BUILD / "examples/run_model", self.artifact, "5")

    def test_the_examples(self):
        self.assertIn("y: f32[2,2] = 14 2 10 0\n", call(BUILD / "examples/build_ir", self.artifact).stdout)
        self.assertIn("y: [7,2] 0 0 0 0\n", call(BUILD / "examples/run_model", self.artifact, "7").stdout)

    def test_the_runtime_exports_its_whole_api_and_nothing_else(self):
        listing = call("nm", "-Dj", "--defined-only", BUILD / "runtime/libtirc-runtime.so").stdout
        exported = {line.split("@")[0] for line in listing.split()} - {"TIRC_RUNTIME_1"}
        self.assertEqual(exported, set((ROOT / "tests/api/exports.txt").read_text().split()))

    def test_each_cpu_gets_the_best_code_or_a_message(self):
        call(BUILD / "tirc", "compile", SAMPLE, "-o", self.artifact, "--target", "x86-64-v2,x86-64-v3,x86-64-v4")
        self.assertIn("ran the code for x86-64-v2\ny: [5,5]", self.run_on("Nehalem").stdout)
        self.assertIn("ran the code for x86-64-v3\ny: [5,5]", self.run_on("Haswell").stdout)
        for cpu, target in [("Dhyana", "v3"), ("Haswell,vendor=CentaurHauls", "v3"), ("Haswell,-xsave", "v2")]:
            self.assertIn(f"ran the code for x86-64-{target}\n", self.run_on(cpu).stdout, cpu)
        too_old = self.run_on("core2duo")
        self.assertEqual(too_old.returncode, 2)
        self.assertIn("needs an x86-64-v2 CPU", too_old.stderr)
        call(BUILD / "tirc", "compile", SAMPLE, "-o", self.artifact, "--target", "x86-64-v3")
        self.assertIn("--target x86-64-v2", self.run_on("Nehalem").stderr)


if __name__ == "__main__":
    unittest.main()
