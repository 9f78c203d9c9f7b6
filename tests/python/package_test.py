"""The Python package, as installed. scripts/test-python and scripts/check-package run this."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tirc
from tirc import inference

DEMO = Path(__file__).resolve().parents[2] / "examples/demo/model"
X = np.arange(6, dtype=np.float32).reshape(2, 3)
DOUBLE = "(%x: f32[n,3]) { return add(%x, %x) as y, %x as same auxiliary }"
COUNT_DOWN = """(%n: i64[]) {
  %left = while(not_equal(%n, i64[]{0}), %n) with (%i: i64[]) {
    %next = subtract(%i, i64[]{1})
    yield not_equal(%next, i64[]{0}), %next
  }
  return %left
}"""


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Package(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        os.environ["TIRC_CACHE_DIR"] = str(cls.folder / "cache")
        cls.pixels = np.load(DEMO / "in_0.npz")["x"]
        (cls.scores,) = np.load(DEMO / "want_0.npz").values()

    def compile(self, text, **options):
        (self.folder / "model.tir").write_text("tir 1 function" + text)
        return tirc.compile(self.folder / "model.tir", **options)

    def assert_reads_like_paddle(self, scores):
        np.testing.assert_allclose(scores, self.scores, rtol=1e-3, atol=1e-4)


class Models(Package):
    def test_compile_save_load_pickle(self):
        model = tirc.compile(DEMO, shapes={"x": "1x1x24x?"})
        self.assertEqual(model.inputs, (tirc.TensorInfo("x", np.dtype("f4"), (1, 1, 24, None)),))
        model.save(self.folder / "demo.tirc")
        for each in (model, tirc.load(self.folder / "demo.tirc", threads=1), pickle.loads(pickle.dumps(model))):
            self.assert_reads_like_paddle(each.run({"x": self.pixels})[0])

    def test_any_array_is_taken_and_outputs_are_the_callers(self):
        model = self.compile(DOUBLE)
        read_only = np.frombuffer(X.tobytes(), np.float32).reshape(2, 3)
        results = [model.run([given]) for given in (X, np.asfortranarray(X), OnlyDlpack(X), read_only)]
        with self.assertWarnsRegex(UserWarning, "from float64 to float32"):
            results.append(model.run({"x": X.tolist()}))
        self.assertEqual(model.run([X[:0]], ["same", "y"])[1].shape, (0, 3))
        del model
        for (y,) in results:
            np.testing.assert_array_equal(y, 2 * X, strict=True)
            self.assertTrue(y.flags.writeable)

    def test_each_dtype_and_a_scalar_come_back(self):
        for name, code in {"bool": "?", "u8": "u1", "i64": "i8", "f16": "f2", "bf16": "u2", "f64": "f8"}.items():
            (result,) = self.compile(f"(%x: {name}[]) {{ return %x }}").run([np.ones((), code)])
            np.testing.assert_array_equal(result, np.ones((), code), strict=True)

    def test_every_failure_is_an_error(self):
        model = self.compile(DOUBLE)
        for action, says in [
            (lambda: model.run({"z": X}), r"takes \['x'\]"),
            (lambda: model.run(X), "a dict or a list"),
            (lambda: model.run([X.T]), r"--shape x=\?x\?"),
            (lambda: model.run([X.astype(int)]), "astype"),
            (lambda: model.run([[[1], [2, 3]]]), "not an array"),
            (lambda: model.run([X], ["z"]), "no output 'z'"),
            (lambda: model.save(self.folder / "no/model.tirc"), "cannot write"),
            (lambda: tirc.load(self.folder / "missing.tirc"), "missing.tirc"),
            (lambda: tirc.load(None), "expected a path"),
            (lambda: tirc.compile(DEMO, {"x": (1.5,)}), "not a shape"),
            (lambda: tirc.compile(DEMO, target="arm"), "unknown target"),
            (lambda: self.compile(DOUBLE, threads=-1).run([X]), "-1 threads"),
        ]:
            with self.subTest(says), self.assertRaisesRegex(tirc.Error, says):
                action()

    def test_threads_and_a_forked_child_get_the_same_bits(self):
        model = tirc.compile(DEMO, threads=2)
        batches = [np.repeat(self.pixels, size, axis=0) for size in (1, 4, 2)] * 16
        want = [model.run([batch])[0].tobytes() for batch in batches]
        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(list(pool.map(lambda batch: model.run([batch])[0].tobytes(), batches)) == want)
        if (child := os.fork()) == 0:
            os._exit(model.run([batches[1]])[0].tobytes() != want[1])
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_ctrl_c_stops_an_endless_loop(self):
        model = self.compile(COUNT_DOWN)
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            model.run([np.int64(-1)])
        self.assertEqual(model.run([np.int64(3)]), [0])

    def test_the_command(self):
        done = subprocess.run([sys.executable, "-m", "tirc", "inspect", DEMO], capture_output=True, text=True)
        self.assertIn("x: f32[?,1,24,?]", done.stdout)


class Inference(Package):
    def predict(self, predictor, pixels):
        handle = predictor.get_input_handle(predictor.get_input_names()[0])
        output = predictor.get_output_handle(predictor.get_output_names()[0])
        handle.reshape(pixels.shape)
        handle.copy_from_cpu(pixels)
        predictor.run()
        return output.copy_to_cpu()

    def test_each_way_to_name_a_model(self):
        program, params = DEMO / "inference.json", DEMO / "inference.pdiparams"
        (self.folder / "renamed").write_bytes(params.read_bytes())
        in_memory = inference.Config()
        in_memory.set_model_buffer(program.read_bytes(), 10**9, params.read_bytes(), 10**9)
        ways = [(DEMO,), (DEMO, "inference"), (program, params), (program, self.folder / "renamed"), (in_memory,)]
        for way in ways:
            config = inference.Config(*way)
            config.disable_gpu()
            config.enable_mkldnn()
            config.delete_pass("any_pass")
            config.set_cpu_math_library_num_threads(10)
            self.assert_reads_like_paddle(self.predict(inference.create_predictor(config).clone(), self.pixels))

    def test_the_int8_switch_means_that_precision(self):
        (wanted,) = tirc.compile(DEMO, precision="int8").run([self.pixels])
        self.assertFalse(np.array_equal(wanted, tirc.compile(DEMO).run([self.pixels])[0]))
        for name in ("mkldnn", "onednn"):
            config = inference.Config(DEMO)
            self.assertFalse(getattr(config, f"{name}_int8_enabled")())
            getattr(config, f"enable_{name}_int8")({"conv2d"})
            self.assertTrue(getattr(config, f"{name}_int8_enabled")())
            np.testing.assert_array_equal(self.predict(inference.create_predictor(config), self.pixels), wanted)

    def test_declared_sizes_are_not_enforced(self):
        predictor = inference.create_predictor(inference.Config(DEMO))
        self.assertEqual(self.predict(predictor, self.pixels[:, :, :23]).shape, self.scores.shape)
        self.assert_reads_like_paddle(predictor.run([self.pixels])[0])

    def test_mistakes(self):
        with self.assertRaisesRegex(tirc.Error, "only on the CPU"):
            inference.Config(DEMO).enable_use_gpu(500, 0)
        with self.assertRaisesRegex(tirc.Error, "copy_from_cpu"):
            inference.create_predictor(inference.Config(DEMO)).run()


if __name__ == "__main__":
    unittest.main()
