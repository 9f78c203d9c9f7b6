"""The options `pixels` and `top`, against NumPy."""

import json
import unittest

import numpy as np
import tirc
from support import DEMO, InFolder

SAME = "(%x: f32[n,3,h,w]) { return %x as y }"
SCORES = "(%x: f32[n,7]) { return %x as y, negate(%x) as other }"
MEAN, STD = (10, 120.5, 200), (50, 60, 70.25)
NORMALISE = {"pixels": "x", "mean": MEAN, "std": STD}
FLAGS = ["--pixels", "x", "--mean", "10,120.5,200", "--std", "50,60,70.25"]
PICTURE = np.random.default_rng(0).integers(0, 256, (2, 5, 37, 3), np.uint8)


def normalised(picture):
    return ((picture - np.float32(MEAN)) / np.float32(STD)).transpose(0, 3, 1, 2)


class Pixels(InFolder):
    def test_the_mean_is_in_the_models_channel_order(self):
        for swap, seen in ((False, PICTURE), (True, PICTURE[..., ::-1])):
            model = self.compile(SAME, **NORMALISE, swap_channels=swap)
            self.assertEqual(model.inputs, (tirc.TensorInfo("x", np.dtype("u1"), (None, None, None, 3)),))
            np.testing.assert_allclose(model.run([PICTURE])[0], normalised(seen), rtol=1e-6, atol=1e-6)

    def test_open_channels_half_floats_and_other_inputs(self):
        model = self.compile("(%k: i64[], %x: f16[n,c,h,w]) { return %x as y, %k as k2 }", **NORMALISE)
        self.assertEqual(model.inputs[1].shape, (None, None, None, 3))
        np.testing.assert_allclose(model.run([np.int64(1), PICTURE])[0], normalised(PICTURE), rtol=1e-3)

    def test_a_shape_may_be_in_either_order(self):
        for shape in ("2x3x5x?", "2x5x?x3"):
            self.assertEqual(self.compile(SAME, shapes={"x": shape}, **NORMALISE).inputs[0].shape, (2, 5, None, 3))

    def test_a_convolution_pads_after_normalising(self):
        picture = np.random.default_rng(0).integers(0, 256, (1, 24, 50, 1), np.uint8)
        (want,) = tirc.compile(DEMO).run([(picture.transpose(0, 3, 1, 2) - np.float32(255)) / -255])
        scores, classes = tirc.compile(DEMO, pixels="x", mean=[255], std=[-255], top=2).run([picture])
        np.testing.assert_allclose(scores, -np.sort(-want)[..., :2], rtol=1e-3, atol=1e-4)
        np.testing.assert_array_equal(classes[..., 0], want.argmax(-1))


class Top(InFolder):
    def test_the_first_output_becomes_two(self):
        x = np.float32([[1, 5, 2, 5, 0, -1, 3], [7, 6, 5, 4, 3, 2, 8]])
        model = self.compile(SCORES, top=3)
        self.assertEqual([info.name for info in model.outputs], ["y", "y.indices", "other"])
        values, indices, other = model.run([x])
        np.testing.assert_array_equal(values, np.float32([[5, 5, 3], [8, 7, 6]]), strict=True)
        np.testing.assert_array_equal(indices, np.int64([[1, 3, 6], [6, 0, 1]]), strict=True)
        np.testing.assert_array_equal(other, -x)
        self.assertEqual(self.compile(SCORES, top=1).run([x])[1].tolist(), [[1], [6]])

    def test_an_open_axis_is_checked_by_each_run(self):
        model = self.compile("(%x: f16[n]) { return %x as y }", top=2)
        np.testing.assert_array_equal(model.run([np.float16([1, 3, 2])])[0], np.float16([3, 2]), strict=True)
        with self.assertRaisesRegex(tirc.Error, "top"):
            model.run([np.float16([1])])


class Mistakes(InFolder):
    def test_each_names_its_cause(self):
        for text, options, says in [
            (SAME, NORMALISE | {"pixels": "z"}, "no input 'z'"),
            (SAME, NORMALISE | {"mean": (1, 2)}, "for every channel"),
            (SAME, NORMALISE | {"std": (1, 0, 1)}, "other than 0"),
            (SAME, NORMALISE | {"mean": (1, np.nan, 1)}, "finite"),
            (SAME, NORMALISE | {"mean": "grey"}, "list of numbers"),
            (SAME, {"pixels": "x"}, "needs --mean and --std"),
            (SAME, {"swap_channels": True}, "Name it with --pixels"),
            (SCORES, NORMALISE, r"\[N,C,H,W\]"),
            (SCORES, {"top": 8}, "from 1 to the size"),
            (SCORES, {"top": 0}, "from 1 to the size"),
            (SCORES, {"top": 1.5}, "not a count"),
            ("(%x: f32[]) { return %x }", {"top": 1}, "along an axis"),
        ]:
            with self.subTest(says), self.assertRaisesRegex(tirc.Error, says):
                self.compile(text, **options)


class Command(InFolder):
    def tirc(self, *arguments, status=0):
        done = self.python("-m", "tirc", *arguments)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_every_command_takes_them(self):
        model, flags = self.write("same.tir", "tir 1 function" + SAME), [*FLAGS, "--swap-channels", "--top", "2"]
        np.save(self.folder / "x.npy", PICTURE)
        self.tirc("compile", model, "-o", "same.tirc", *flags)
        options = json.loads(self.tirc("inspect", "same.tirc", "--json"))["options"]
        self.assertEqual(" ".join(options), " ".join(flags))
        for way in ([model, *flags], [model, *flags, "--interpret"], ["same.tirc"], ["same.tirc", *flags]):
            self.tirc("run", *way, "--input", "x=x.npy", "-o", "out.npz")
            want = -np.sort(-normalised(PICTURE[..., ::-1]))[..., :2]
            np.testing.assert_allclose(np.load(self.folder / "out.npz")["y"], want, rtol=1e-6, atol=1e-6)
        self.assertIn("y.indices: ok, i64[1,3,4,2]", self.tirc("check", model, *flags, "--shape", "x=1x3x4x5"))
        self.tirc("bench", model, *flags, "--shape", "x=1x4x5x3", "--repeat", "1")
        self.assertIn("top_k", self.tirc("opt", model, *flags))
        self.assertIn("compiled without", self.tirc("run", "same.tirc", "--top", "1", "--input", "x=x.npy", status=2))

    def test_a_picture_in_the_models_layout_is_refused(self):
        np.save(self.folder / "x.npy", np.zeros((1, 1, 24, 50), np.uint8))
        said = self.tirc("run", DEMO, "--pixels", "x", "--mean", "0", "--std", "1", "--input", "x=x.npy", status=2)
        self.assertIn("[N,H,W,1]", said)


if __name__ == "__main__":
    unittest.main()
