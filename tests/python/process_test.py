"""The package inside a process that has threads, signals, children and an end."""

import os
import pickle
import shutil
import unittest
from pathlib import Path

import numpy as np
import tirc
from support import DEMO, InFolder
from tirc import inference

PRODUCT = "(%x: f32[n,m]) { return reduce(matmul(%x, transpose(%x, axes=[1,0])), kind=max, axes=[0,1]) }"
# Far more kernels than any machine compiles before the test interrupts it.
SUMS = [(f"%x{i}: f32[n,{i + 2}]", f"reduce(%x{i}, kind=sum, axes=[1])") for i in range(2000)]
SLOW_TO_COMPILE = "tir 1 function({}) {{ return {} }}".format(*map(", ".join, zip(*SUMS, strict=True)))
START = f"import os, signal, sys, threading, time, numpy, tirc\nDEMO = {str(DEMO)!r}\n"


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def thread_ids():
    return set(os.listdir("/proc/self/task"))


class Process(InFolder):
    def assert_ends_cleanly(self, script):
        done = self.python("-c", START + script)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_python_exits_while_daemon_threads_are_inside(self):
        self.write("product.tir", "tir 1 function" + PRODUCT)
        self.write("slow.tir", SLOW_TO_COMPILE)
        for call in (
            "model.run([numpy.ones((200, 200), 'f4')])",
            "tirc.compile('product.tir', cache=False)",
            "tirc.compile('slow.tir', cache=False)",
            "tirc.inspect(DEMO)",
            "model.save('product.tirc')",
        ):
            with self.subTest(call):
                self.assert_ends_cleanly(f"""
model = tirc.compile("product.tir", threads=2)
def work():
    while True:
        {call}
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)  # So that the threads return while Python is shutting down.
sys.modules["slow"] = Slow()
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
""")

    def test_ctrl_c_does_not_wait_for_the_work_to_end(self):
        self.write("product.tir", "tir 1 function" + PRODUCT)
        self.write("slow.tir", SLOW_TO_COMPILE)
        os.mkfifo(self.folder / "pipe")
        for call in (
            "tirc.compile('slow.tir')",
            "model.run([wide])",
            "model.save('pipe')",
        ):
            with self.subTest(call):
                # The limit is on CPU time, which other processes do not stretch.
                self.assert_ends_cleanly(f"""
model, wide = tirc.compile("product.tir", threads=1), numpy.zeros((4000, 8000), "f4")
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    global sent
    sent = time.process_time()
    os.kill(os.getpid(), signal.SIGINT)
threading.Timer(0.3, interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    assert time.process_time() - sent < 1
    assert tirc.compile("product.tir", cache=False).run([[[numpy.float32(3)]]]) == [9]
else:
    sys.exit("it was not interrupted")
""")

    def test_a_child_that_is_forked_during_a_compile_can_compile(self):
        self.write("product.tir", "tir 1 function" + PRODUCT)
        self.assert_ends_cleanly("""
def work():
    while True:
        tirc.compile("product.tir", cache=False)
threading.Thread(target=work, daemon=True).start()
for turn in range(10):
    time.sleep(turn * 0.007)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(not tirc.compile("product.tir", cache=False).inputs)
    assert os.waitpid(child, 0)[1] == 0
""")

    def test_models_share_a_pool(self):
        pool = tirc.ThreadPool(3)
        models = [self.compile(PRODUCT, threads=pool) for _ in range(3)]
        for group in (models, pickle.loads(pickle.dumps(models))):
            before = thread_ids()
            self.assertEqual([model.run([np.ones((400, 400), "f4")]) for model in group], [[400]] * 3)
            self.assertEqual(len(thread_ids() - before), pool.threads - 1)
        with self.assertRaisesRegex(tirc.Error, "-1 threads"):
            tirc.ThreadPool(-1)

    def test_memory_is_given_back(self):
        model = self.compile(PRODUCT, threads=1)
        predictor = inference.create_predictor(inference.Config(self.folder / "model.tir"))
        for run, release in [(model.run, model.release_memory), (predictor.run, predictor.try_shrink_memory)]:
            self.assertEqual(run([np.ones((6000, 2), "f4")]), [2])
            held = resident_megabytes()
            release()
            self.assertGreater(held - resident_megabytes(), 120)
            self.assertEqual(run([np.ones((3, 5), "f4")]), [5])

    def test_saving_never_replaces_the_model(self):
        shutil.copytree(DEMO, self.folder / "m")
        weights = (self.folder / "m/inference.pdiparams").rename(self.folder / "m/params")
        model = tirc.compile(self.folder / "m")
        for path in (weights, self.folder / "m/inference.json"):
            with self.assertRaisesRegex(tirc.Error, "would overwrite"):
                model.save(path)

    def test_an_error_spells_out_control_characters(self):
        with self.assertRaisesRegex(tirc.Error, r"It has 'a\\x1b\[2J'"):
            self.compile(r'(%"a\1b[2J": f32[n]) { return %"a\1b[2J" }', shapes={"z": "1"})


if __name__ == "__main__":
    unittest.main()
