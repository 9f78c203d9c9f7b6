#!/usr/bin/python3
"""The command line's contract. TIRC names the program."""

import io
import json
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "examples/demo/model"
SAMPLES = ROOT / "tests/driver/samples"
TIRC = Path(os.environ.get("TIRC", ROOT / "build/tirc")).resolve()
DOUBLE = "tir 1 function(%x: f32[n,3]) { return add(%x, %x) as y }"
X = np.arange(6, dtype=np.float32).reshape(2, 3)


class Cli(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="tirc 测试 ")))
        self.write("double.tir", DOUBLE)
        np.savez(self.folder / "in.npz", x=X)

    def write(self, name, data):
        (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)

    def tirc(self, *words, status=0, says="", **options):
        command = [TIRC, *map(str, words)]
        environment = {**os.environ, "TIRC_CACHE_DIR": str(self.folder / "cache"), **options.pop("env", {})}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertIn(says, done.stderr if status >= 2 else done.stdout + done.stderr)
        self.assertNotRegex(done.stdout + done.stderr, "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
        self.assertNotIn("\nforged", done.stdout + done.stderr)  # Some tests put this in a name.
        return done.stdout

    def outputs(self, *words, **options):
        self.tirc("run", *words, "-o", "out.npz", **options)
        with np.load(self.folder / "out.npz") as archive:
            return dict(archive)

    def assert_same(self, got, want):
        np.testing.assert_array_equal(got, want, strict=True)


class Usage(Cli):
    def test_help_and_version(self):
        self.tirc("--version", says="tirc 0.")
        for command in ("compile", "run", "check", "bench", "inspect", "opt"):
            self.tirc(command, "--help", says=f"tirc {command}")

    def test_mistakes_exit_2_and_name_the_remedy(self):
        for words, says in [
            ("", "Subcommands"),
            ("frob", "frob"),
            ("compile", "required"),
            ("compile missing.tir -o a.tirc", "missing.tir"),
            ("compile double.tir -o a.tirc --target arm", "x86-64-v3"),
            ("compile double.tir -o a.tirc --shape x=1x", "1x3x?x?"),
            ("compile double.tir -o a.tirc --shape x=1x3x4", "f32[n,3]"),
            ("compile double.tir -o a.tirc --shape z=1x3", "It has 'x'"),
            ("run double.tir", "--shape x=?x3"),
            ("run double.tir --shape x=?x3", "a size for each ?"),
            ("run double.tir --shape x=3", "batch axis"),
            ("run double.tir --input x", "NAME=FILE.npy"),
            ("run double.tir --inputs in.npz --interpret --fetch z", "It has 'y'"),
            ("run double.tir --inputs in.npz --interpret -o no/out.npz", "cannot write no/out.npz"),
            ("bench double.tir --inputs in.npz --repeat 0", "1 or more"),
            ("opt double.tir --emit c", "llvm"),
            ("opt double.tir --passes frob", "dynamic-to-static"),
        ]:
            with self.subTest(words):
                self.tirc(*words.split(), status=2, says=says)
        self.assertFalse((self.folder / "a.tirc").exists())

    def test_inspect(self):
        report = json.loads(self.tirc("inspect", "double.tir", "--json"))
        self.assertEqual(report["inputs"], [{"name": "x", "dtype": "f32", "shape": [None, 3]}])
        self.assertEqual((report["ops"], report["unsupported"]), ({"add": 1}, []))
        self.tirc("inspect", DEMO, says="x: f32[?,1,24,?]")

    def test_unsupported_ops_exit_3(self):
        program = (DEMO / "inference.json").read_text().replace("1.relu", "1.frob").replace("1.softmax", "1.twiddle")
        self.write("inference.json", program)
        self.write("inference.pdiparams", (DEMO / "inference.pdiparams").read_bytes())
        for name in ("frob", "twiddle"):
            self.tirc("compile", "inference.json", "-o", "a.tirc", status=3, says=name)
            self.assertIn(name, str(json.loads(self.tirc("inspect", ".", "--json", status=3))["unsupported"]))

    def test_opt_prints_a_text_that_reads_back(self):
        text = self.tirc("opt", DEMO, "--passes", "none")
        self.write("demo.tir", text)
        self.assertEqual(self.tirc("opt", "demo.tir", "--passes", "none"), text)
        self.assertLess(len(self.tirc("opt", DEMO, "--no-weights")), len(text) / 4)
        self.tirc("opt", "double.tir", "--shape", "x=5x3", says="f32[5,3]")


class Arrays(Cli):
    def test_every_dtype_and_odd_shape_passes_through(self):
        codes = {"bool": "?", "i8": "i1", "u8": "u1", "i16": "i2", "i32": "i4", "i64": "i8", "bf16": "u2"}
        codes |= {"f16": "f2", "f32": "f4", "f64": "f8"}
        arrays = {f"x_{name}": (name, X.astype(code)) for name, code in codes.items()}
        arrays |= {"scalar": ("f32", np.float32(7)), "empty": ("f32", X[:0]), "row": ("f32", X[0])}
        params = ", ".join(f"%{name}: {dtype}{list(array.shape)}" for name, (dtype, array) in arrays.items())
        results = ", ".join(f"%{name} as {name}" for name in arrays)
        self.write("same.tir", f"tir 1 function({params}) {{ return {results} }}")
        np.savez(self.folder / "all.npz", **{name: array for name, (_, array) in arrays.items()})
        got = self.outputs("same.tir", "--inputs", "all.npz", "--interpret")
        self.assertEqual(list(got), list(arrays))
        for name, (_, array) in arrays.items():
            self.assert_same(got[name], array)

    def test_ordinary_files_work(self):
        for array, says in [(np.asfortranarray(X), ""), (X.astype(">f4"), ""), (X.astype("f8"), "f64 to f32")]:
            np.save(self.folder / "x.npy", array)
            np.savez_compressed(self.folder / "small.npz", array)
            for flags in (["--input", "x=x.npy"], ["--inputs", "small.npz"]):
                self.assert_same(self.outputs("double.tir", *flags, "--interpret", says=says)["y"], 2 * X)

    def test_a_text_may_be_saved_as_on_windows(self):
        for name, data in [("A.TIR", DOUBLE), ("marked.tir", "\ufeff" + DOUBLE.replace("{", "{\r\n") + "\r\n")]:
            self.write(name, data)
            self.assert_same(self.outputs(name, "--inputs", "in.npz", "--interpret")["y"], 2 * X)

    def test_integers_convert_only_if_they_fit(self):
        self.write("ints.tir", DOUBLE.replace("f32", "i32"))
        words = ("ints.tir", "--input", "x=x.npy", "--interpret")
        for code in ("i1", "u2", "u4", ">u8", "i8"):
            np.save(self.folder / "x.npy", X.astype(code))
            self.assert_same(self.outputs(*words, says="converted")["y"], 2 * X.astype("i4"))
        for array, says in [(X.astype("u4") + 2**31, "do not fit"), (X, "Convert it to i32"), (X * 1j, "dtype")]:
            np.save(self.folder / "x.npy", array)
            self.tirc("run", *words, status=2, says=says)

    def test_bad_files_are_named(self):
        npy = io.BytesIO()
        np.save(npy, X)
        uses = {
            "bad.npy": (npy.getvalue(), "run double.tir --input x=bad.npy"),
            "bad.npz": ((self.folder / "in.npz").read_bytes(), "run double.tir --inputs bad.npz"),
            "bad.tir": (DOUBLE.encode(), "inspect bad.tir"),
            "bad.tirc": ((SAMPLES / "version1.tirc").read_bytes(), "run bad.tirc --inputs in.npz"),
        }
        for name, (good, words) in uses.items():
            for data, says in [
                (b"", "empty"),
                (b"<!DOCTYPE html><html>", "HTML"),
                (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
                (good[:9], ""),
                (good[:-3], ""),
                (bytes(range(256)), ""),
            ]:
                with self.subTest(name, data=data[:20]):
                    self.write(name, data)
                    self.tirc(*words.split(), status=2, says=name)
                    self.tirc(*words.split(), status=2, says=says)

    def test_a_failed_write_leaves_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.write("out.npz", "old")
        before = sorted(self.folder.iterdir())
        words = ("run", "double.tir", "--shape", "x=1000x3", "--interpret", "-o", "out.npz")
        self.tirc(*words, status=2, says="cannot write out.npz", preexec_fn=limit)
        self.assertEqual(((self.folder / "out.npz").read_text(), sorted(self.folder.iterdir())), ("old", before))

    def test_check_compares_shapes_dtypes_and_values(self):
        for want, flags, status, says in [
            ([2 * X], [], 0, "ok"),
            ([2 * X + 0.5], [], 1, "6 of 6 values differ"),
            ([2 * X + 0.5], ["--atol", "0.6"], 0, "ok"),
            ([np.where(X == 4, np.inf, 2 * X)], [], 1, "at [1,1] got 8, want inf"),
            ([2 * X.T], [], 1, "want f32[3,2]"),
            ([2 * X.astype("f8")], [], 1, "want f64[2,3]"),
            ([X, X], [], 1, "want 2"),
        ]:
            np.savez(self.folder / "want.npz", *want)
            words = ("check", "double.tir", "--inputs", "in.npz", "--expect", "want.npz", "--interpret", *flags)
            self.tirc(*words, status=status, says=says)


class Compiled(Cli):
    def test_one_artifact_serves_each_size(self):
        self.tirc("compile", "double.tir", "-o", "a.tirc", "--target", "x86-64-v2,x86-64-v4", says="y: f32[?,3]")
        self.assertEqual(json.loads(self.tirc("inspect", "a.tirc", "--json"))["targets"], ["x86-64-v2", "x86-64-v4"])
        self.assert_same(self.outputs("a.tirc", "--inputs", "in.npz")["y"], 2 * X)
        self.assertEqual(self.outputs("a.tirc", "--shape", "x=70000x3", "--threads", 3)["y"].shape, (70000, 3))
        self.tirc("run", "a.tirc", "--inputs", "in.npz", "--interpret", status=2, says="holds no IR")

    def test_an_artifact_shows_its_options(self):
        for flags in ([], ["--exact"]):
            self.tirc("compile", DEMO, "-o", "a.tirc", *flags)
            self.assertEqual(json.loads(self.tirc("inspect", "a.tirc", "--json"))["options"], flags)

    def write_two_layers(self):
        """One large column sets the scale of the second layer's rows, so that layer loses most."""
        weights = np.random.default_rng(0).normal(size=(2, 256, 256))
        weights[0, :, 0] *= 100
        weights[1, 0] = 0
        first, second = (f"f32[256,256]{{{','.join(f'{w:.3f}' for w in layer.flat)}}}" for layer in weights)
        self.write(
            "two.tir",
            f"""tir 1 function(%x: f32[64,256]) {{
            %a = matmul(%x, {first}) from "matmul" 0 "first"
            %b = matmul(maximum(%a, f32[]{{0}}), {second}) from "matmul" 1 "second"
            return %b as y }}""",
        )
        return "two.tir", "--shape", "x=64x256", "--target", "x86-64-v2"

    def test_precision_is_a_permission_that_names_can_limit(self):
        model = self.write_two_layers()
        for flags, kernels in [
            ([], ["", ""]),
            (["--precision", "int16"], ["_int16", "_int16"]),
            (["--precision", "int8", "--keep-float", "second"], ["_int8", ""]),
        ]:
            report = json.loads(self.tirc("bench", *model, *flags, "--repeat", 1, "--profile", "--json"))
            self.assertEqual([k["name"] for k in report["kernels"]], [f"matmul_256to256{end}" for end in kernels])
        self.tirc("compile", *model, "-o", "wide.tirc")
        self.tirc("compile", *model, "-o", "narrow.tirc", "--precision", "int8")
        self.assertLess((self.folder / "narrow.tirc").stat().st_size, 0.3 * (self.folder / "wide.tirc").stat().st_size)
        self.assertEqual(json.loads(self.tirc("inspect", "narrow.tirc", "--json"))["options"], ["--precision int8"])
        for words, says in [
            (["compile", *model, "--precision", "fp16"], "Use float32, int16 or int8"),
            (["compile", *model, "--precision", "int8", "--exact"], "only one of them"),
            (["compile", *model, "--precision", "int8", "--keep-float", "third"], "'third'"),
            (["run", *model, "--precision", "int8", "--interpret"], "only one of them"),
            (["run", "wide.tirc", "--shape", "x=64x256", "--precision", "int8"], "without --precision int8"),
        ]:
            self.tirc(*words, status=2, says=says)

    def test_check_reports_the_price_of_a_precision(self):
        check = "check", *self.write_two_layers(), "--precision", "int8"
        error, _, worst, other = self.tirc(*check).splitlines()
        self.assertEqual([worst.split()[1], other.split()[1]], ["second", "first"])
        self.assertAlmostEqual(float(worst.split()[0]) / float(error.split()[3]), 1, delta=0.1)
        kept = self.tirc(*check, "--keep-float", "second").splitlines()
        self.assertAlmostEqual(float(kept[0].split()[3]) / float(other.split()[0]), 1, delta=0.01)
        self.tirc(*check, "--rtol", 1e-3, status=1, says="DIFFERENT")

    def test_a_refused_size_gets_the_flag_that_takes_it(self):
        self.tirc("compile", "double.tir", "-o", "a.tirc", "--shape", "x=1x3")
        self.tirc("run", "a.tirc", "--inputs", "in.npz", status=2, says="--shape x=?x3")

    def test_the_demo_agrees_with_paddle_and_the_interpreter(self):
        self.tirc("check", DEMO, "--inputs", DEMO / "in_0.npz", "--expect", DEMO / "want_0.npz")
        self.tirc("check", DEMO, "--shape", "x=2x1x24x37")
        self.tirc("run", DEMO, "--shape", "x=1x24x40x1", status=2, says="channels-last")

    def test_bench_reports_the_contract(self):
        report = json.loads(self.tirc("bench", DEMO, "--shape", "x=1x1x24x64", "--repeat", 3, "--profile", "--json"))
        for key in ("load_ms", "first_ms", "min_ms", "median_ms", "p99_ms", "peak_rss_mb"):
            self.assertGreater(report[key], 0)
        self.assertLessEqual({"name", "ms", "ops", "gflops", "gbps"}, set(report["kernels"][0]))
        self.assertIn("conv2d", str([kernel["ops"] for kernel in report["kernels"]]))

    def test_the_cache_goes_by_content_and_heals(self):
        self.tirc("run", "double.tir", "--inputs", "in.npz", "--no-cache")
        self.assertFalse((self.folder / "cache").exists())
        self.tirc("run", "double.tir", "--inputs", "in.npz")
        (entry,) = (self.folder / "cache").iterdir()
        good, inode = entry.read_bytes(), entry.stat().st_ino
        self.tirc("run", "double.tir", "--inputs", "in.npz")
        self.assertEqual([file.stat().st_ino for file in entry.parent.iterdir()], [inode])
        for damaged in (good[:100], good[:-1] + b"\1"):
            entry.write_bytes(damaged)
            self.assert_same(self.outputs("double.tir", "--inputs", "in.npz")["y"], 2 * X)
            self.assertEqual(entry.read_bytes(), good)
        self.write("double.tir", DOUBLE.replace("add", "multiply"))
        self.assert_same(self.outputs("double.tir", "--inputs", "in.npz")["y"], X * X)

    def test_files_of_format_version_1_still_run(self):
        want = np.concatenate([np.maximum(X @ [[1, -1], [2, 0], [3, 1]] - 9, 0), np.cumsum(X, axis=1)], axis=1)
        for name in ("version1.tir", "version1.tirc"):
            self.assert_same(self.outputs(SAMPLES / name, "--inputs", "in.npz")["y"], want.astype("f4"))
        self.write("bad.tirc", (SAMPLES / "version1.tirc").read_bytes()[:-1] + b"\1")
        self.tirc("inspect", "bad.tirc", status=2, says="weights fail their checksum")


if __name__ == "__main__":
    unittest.main()
