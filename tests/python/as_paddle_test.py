"""tirc.as_paddle, and what deploy scripts ask of tirc.inference."""

import os
import shutil
import tracemalloc
import unittest

import numpy as np
import tirc
from support import DEMO, InFolder
from tirc import inference

CLIENT = f"""
import sys
import numpy as np
import paddle
import paddle.inference as by_module
from paddle import inference
from paddle.inference import Config

assert by_module is inference is paddle.inference
(scores,) = inference.create_predictor(Config("{DEMO}")).run([np.load("{DEMO}/in_0.npz")["x"]])
(want,) = np.load("{DEMO}/want_0.npz").values()
print(__name__, Config.__module__, paddle.__version__, np.allclose(scores, want, 1e-3, 1e-4), *sys.argv[1:])
"""
PARENT = """
import multiprocessing, subprocess, sys

def engine():
    from paddle.inference import Config
    return Config.__module__

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(engine), flush=True)
    subprocess.run([sys.executable, "-c", "import parent; print(parent.engine())"])
"""
TRAINING_CODE = """
import importlib.util
import paddle
import paddle.distributed as dist
from paddle.io import Dataset
from paddle.nn import functional as F
from paddle.utils import try_import

class Pictures(Dataset):
    pass

assert importlib.util.find_spec("paddle") and try_import("json").dumps(dist.get_rank()) == "0"
assert not isinstance([], paddle.Tensor) and not paddle.device.is_compiled_with_cuda()
assert paddle.device.cuda.device_count() == 0 and paddle.get_device() == "cpu"
"""


class AsPaddle(InFolder):
    def under_it(self, *arguments, path=()):
        return self.python("-m", "tirc.as_paddle", *arguments, path=path)

    def installed_paddle(self):
        self.write("site/paddle/__init__.py", "__version__ = 'real'\nfrom . import inference")
        self.write("site/paddle/inference/__init__.py", "class Config: pass")
        return [self.folder / "site"]

    def test_a_script_a_module_and_code_with_paddle_and_without(self):
        self.write("scripts/client.py", "import beside\n" + CLIENT)
        self.write("scripts/beside.py", "")
        self.write("module.py", CLIENT)
        self.write("paddle/notes.txt", "A folder of this name is not Paddle.")
        for way in (["scripts/client.py"], ["-m", "module"], ["-c", CLIENT]):
            for path, version in (((), "3.2.2"), (self.installed_paddle(), "real")):
                done = self.under_it(*way, "-m", "--help", path=path)
                self.assertEqual(done.stdout, f"__main__ tirc.inference {version} True -m --help\n", done.stderr)

    def test_install_before_or_after_paddle(self):
        for first in ("", "import paddle; "):
            code = f"{first}import tirc.as_paddle as switch; switch.install(); switch.install()\n{CLIENT}"
            done = self.python("-c", code, path=self.installed_paddle())
            self.assertIn("tirc.inference real True", done.stdout, done.stderr)

    def test_child_processes_switch_too(self):
        for path in ((), self.installed_paddle()):
            done = self.under_it(self.write("parent.py", PARENT), path=path)
            self.assertEqual(done.stdout.split(), ["tirc.inference"] * 2, done.stderr)

    def test_the_rest_of_paddle_imports_but_says_what_is_missing(self):
        for use, name in {"F.softmax(1)": "paddle.nn.functional.softmax", "Pictures()": "paddle.io.Dataset"}.items():
            self.assertIn(f"uses {name}, but Paddle is not installed", self.under_it("-c", TRAINING_CODE + use).stderr)

    def test_exit_statuses(self):
        self.assertEqual(self.under_it("-c", "raise SystemExit(7)").returncode, 7)
        for arguments, says in [((), "usage"), (("-m",), "usage"), (("-m", "no"), "no module"), (("no",), "no script")]:
            done = self.under_it(*arguments)
            self.assertEqual((done.returncode, says in done.stderr), (2, True), done.stderr)


class DeployScripts(InFolder):
    def predictor(self, text):
        return inference.create_predictor(inference.Config(self.write("model.tir", "tir 1 function" + text)))

    def test_what_they_ask_of_a_config(self):
        config = inference.Config(DEMO)
        self.assertTrue(config.ir_optim())
        config.switch_ir_optim(False)
        self.assertFalse(inference.Config(config).ir_optim() or config.lite_engine_enabled())
        self.assertRegex(inference.get_version(), r"^version: 3\.\d+\.\d+\n")
        self.assertEqual(inference.get_num_bytes_of_data_type(inference.DataType.INT64), 8)
        self.assertEqual((inference.PlaceType.CPU.value, inference.get_trt_compile_version()), (0, (0, 0, 0)))

    def test_a_scalar_in_either_form(self):
        predictor = self.predictor("(%a: f32[1], %b: f32[]) { return add(%a, %b) }")
        self.assertEqual(predictor.run([np.float32(2), np.float32([3])])[0].tolist(), [5])

    def test_a_placeholder_size_costs_no_second_compile(self):
        before = set(self.folder.glob("cache/*"))
        predictor = inference.create_predictor(inference.Config(DEMO))
        for height in (23, 22, 24):
            predictor.clone().run([np.zeros((1, 1, height, 40), np.float32)])
        self.assertEqual(len(set(self.folder.glob("cache/*")) - before), 1)

    def test_the_files_may_go_before_the_first_run(self):
        copy = shutil.copytree(DEMO, self.folder / "copy")
        predictor = inference.create_predictor(inference.Config(copy, "inference"))
        weights = copy / "inference.pdiparams"
        weights.write_bytes(bytes(weights.stat().st_size))
        os.unlink(copy / "inference.json")
        (scores,) = predictor.run([np.load(DEMO / "in_0.npz")["x"]])
        np.testing.assert_allclose(scores, *np.load(DEMO / "want_0.npz").values(), rtol=1e-3, atol=1e-4)
        with self.assertRaisesRegex(tirc.Error, "moved or changed"):
            predictor.run([np.zeros((1, 1, 23, 40), np.float32)])

    def test_a_bad_model_is_refused_at_once(self):
        with self.assertRaisesRegex(tirc.Error, "no_such_op"):
            self.predictor("(%x: f32[]) { return no_such_op(%x) }")

    def test_an_output_is_handed_over_and_still_the_callers_own(self):
        predictor = self.predictor("(%x: f32[n]) { return negate(%x) as y }")
        given, result = predictor.get_input_handle("x"), predictor.get_output_handle("y")
        for feed in (given.share_external_data, given.copy_from_cpu, given.copy_from_cpu):
            feed(x := np.ones(1 << 20, np.float32))
            predictor.run()
            given.copy_from_cpu(2 * x)
            x[:] = 3
            for _ in range(3):
                y = result.copy_to_cpu()
                self.assertTrue((y == -1).all())
                y[:] = 0

        predictor = predictor.clone()
        predictor.get_input_handle("x").copy_from_cpu(x)
        predictor.run()
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        self.assertEqual(predictor.get_output_handle("y").copy_to_cpu().shape, x.shape)
        self.assertLess(tracemalloc.get_traced_memory()[1], x.nbytes / 10)


if __name__ == "__main__":
    unittest.main()
