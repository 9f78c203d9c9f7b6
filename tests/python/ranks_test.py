"""A Paddle model in which a size decides a rank."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import tirc
from tirc import inference

CASE = Path(__file__).resolve().parents[1] / "frontend_paddle/cases/ranks.json"


class Ranks(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, TIRC_CACHE_DIR=str(self.folder / "cache")))

    def check_both_ranks(self, run):
        for turn in [0, 1, 0, 1]:
            wanted = np.load(CASE / f"want_{turn}.npz").values()
            for got, want in zip(run(dict(np.load(CASE / f"in_{turn}.npz"))), wanted, strict=True):
                self.assertEqual(got.shape, want.shape)
                np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)

    def test_a_compiled_model_compiles_again(self):
        self.check_both_ranks(tirc.compile(CASE).run)

    def test_a_predictor_compiles_again_from_its_buffers(self):
        config, program = inference.Config(), (CASE / "model.json").read_bytes()
        config.set_model_buffer(program, len(program), b"", 0)
        predictor = inference.create_predictor(config)
        self.check_both_ranks(lambda given: predictor.run([given[name] for name in predictor.get_input_names()]))

    def test_an_artifact_names_the_shape(self):
        tirc.compile(CASE).save(self.folder / "model.tirc")
        with self.assertRaisesRegex(tirc.Error, r"--shape image=1x2x\?x\?"):
            tirc.load(self.folder / "model.tirc").run(dict(np.load(CASE / "in_1.npz")))
