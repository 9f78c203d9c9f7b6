#!/usr/bin/python3
"""The command line's files, as people have them. TIRC names the program."""

import io
import json
import os
import resource
import shutil
import signal
import subprocess
import tarfile
import unittest
import zipfile
from pathlib import Path

import cli_test
import numpy as np
from cli_test import DEMO, X

DIFFERENCE = "tir 1 function(%a: f32[n,3], %b: f32[n,3]) { return subtract(%a, %b) as d, add(%a, %b) as s }"
APPLE_DOUBLE = b"\0\5\26\7\0\2\0\0Mac OS X"


class WithModel(cli_test.Cli):
    def copy_demo(self, folder, program="inference.json", weights="inference.pdiparams"):
        (self.folder / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(DEMO / "inference.json", self.folder / folder / program)
        shutil.copy(DEMO / "inference.pdiparams", self.folder / folder / weights)

    def assert_is_demo(self, model):
        files = ("--inputs", DEMO / "in_0.npz", "--expect", DEMO / "want_0.npz")
        self.tirc("check", model, *files, "--interpret", says="ok")

    def snapshot(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


class Outputs(WithModel):
    def test_no_output_replaces_an_input(self):
        self.copy_demo("m", weights="params")
        self.write("m/inference.yml", "Global: {}")
        self.write("text", cli_test.DOUBLE)
        np.save(self.folder / "x.npy", X)
        (self.folder / "soft.tirc").symlink_to("m/params")
        (self.folder / "hard.tirc").hardlink_to(self.folder / "m/params")
        (self.folder / "alias").symlink_to("m")
        (self.folder / "settings.tirc").symlink_to("m/inference.yml")
        shutil.copy(cli_test.SAMPLES / "version1.tirc", self.folder / "artifact")
        before = self.snapshot()
        outputs = "m/params m/inference.json m/inference.yml soft.tirc hard.tirc alias/../m/params settings.tirc"
        for words in [
            *(f"compile m -o {output}" for output in outputs.split()),
            "compile text -o text",
            "run m --shape x=1x1x24x8 -o alias/params",
            "run double.tir --inputs in.npz -o ./in.npz",
            "run double.tir --input x=x.npy -o x.npy",
            "run artifact --inputs in.npz -o artifact",
        ]:
            with self.subTest(words):
                self.tirc(*words.split(), status=2, says="would overwrite")
        self.assertTrue(self.snapshot() == before)

    def test_an_npy_output_is_one_array(self):
        for name in ("y.npy", "Y.NPY"):
            self.tirc("run", "double.tir", "--inputs", "in.npz", "--interpret", "-o", name)
            self.assert_same(np.load(self.folder / name), 2 * X)
        self.tirc("check", "double.tir", "--inputs", "in.npz", "--expect", "y.npy", "--interpret", says="ok")
        self.write("two.tir", DIFFERENCE)
        words = ("run", "two.tir", "--input", "a=y.npy", "--input", "b=y.npy", "--interpret", "-o")
        self.tirc(*words, "s.npy", status=2, says="--fetch")
        self.tirc(*words, "s.tirc", status=2, says="an .npz or .npy")
        self.tirc(*words, "s.csv", says="will be an .npz")
        self.tirc(*words, "s.npy", "--fetch", "s")
        self.assert_same(np.load(self.folder / "s.npy"), 4 * X)

    def test_a_killed_write_leaves_nothing(self):
        self.write("out.npy", "old")
        before = self.snapshot()
        command = [cli_test.TIRC, "run", "same.tir", "--input", "x=big.npy", "--interpret", "-o", "../out.npy"]
        (work := self.folder / "work").mkdir()
        (work / "same.tir").write_text("tir 1 function(%x: u8[n]) { return %x }")
        np.lib.format.open_memmap(work / "big.npy", "w+", "u1", (200_000_000,))
        with subprocess.Popen(command, cwd=work) as process:
            while not self.is_writing_in_folder(process):
                self.assertIsNone(process.poll())
            process.kill()
        self.assertEqual(process.returncode, -signal.SIGKILL)
        shutil.rmtree(work)
        self.assertTrue(self.snapshot() == before)

    def is_writing_in_folder(self, process):
        try:
            files = [os.readlink(entry) for entry in Path(f"/proc/{process.pid}/fd").iterdir()]
        except FileNotFoundError:
            return False
        return str(self.folder) in map(os.path.dirname, files)

    def test_compiling_needs_no_temporary_folder(self):
        (self.folder / "-t d").mkdir()
        for folder in ("-t d", "@list", "", "/no/such/folder"):
            self.tirc("compile", "double.tir", "-o", "a.tirc", env={"TMPDIR": folder})

    def test_the_artifact_is_named_after_the_model(self):
        (self.folder / "nets/v1.5").mkdir(parents=True)
        self.write("nets/v1.5/model.tir", cli_test.DOUBLE)
        for model, output in [("double.tir", "double.tirc"), ("nets/v1.5/model.tir", "v1.5.tirc")]:
            self.tirc("compile", model, says=output)
            self.assert_same(self.outputs(output, "--inputs", "in.npz")["y"], 2 * X)

    def test_a_models_names_stay_text(self):
        name = r'"a\1b[2J\0aforged\c2\9b\e2\80\ae"'
        self.write("odd.tir", f"tir 1 function(%{name}: f32[n,3]) {{ return abs(%{name}) as {name} }}")
        np.savez(self.folder / "odd.npz", X, **{"\x1b]0;title\a": X})
        for words, status in [
            ("inspect", 0),
            ("compile", 0),
            ("run", 2),
            ("run --shape z=1", 2),
            ("run --inputs odd.npz", 0),
            ("check --inputs odd.npz", 0),
            ("bench --inputs odd.npz --profile --repeat 1", 0),
            *((f"opt --emit {form}", 0) for form in ("ir", "dot", "llvm", "asm")),
        ]:
            with self.subTest(words):
                command, *flags = words.split()
                self.tirc(command, "odd.tir", *flags, status=status)
        self.assertIn(name, self.tirc("opt", "odd.tir"))
        report = json.loads(self.tirc("inspect", "odd.tir", "--json"))
        self.assertEqual(report["inputs"][0]["name"], "a\x1b[2J\nforged\x9b\u202e")
        self.copy_demo("m")
        self.write("m/inference.json", (DEMO / "inference.json").read_text().replace("1.relu", "1.\\u001b[2J"))
        self.tirc("inspect", "m", status=3)
        self.tirc("compile", "m", status=3, says=r"\x1b[2J")


class Models(WithModel):
    def test_stray_files_do_not_hide_a_model(self):
        for number, (program, strays) in enumerate([
            ("inference.pdmodel", {"inference.json": '{"0": "program", "1": "blocks"}'}),
            ("inference.json", {"model.json": '["cat", "dog"]'}),
            ("net.pdmodel", {"inference.json": "", "._net.pdmodel": APPLE_DOUBLE, "._net.pdiparams": APPLE_DOUBLE}),
            ("net.json", {"._net.json": APPLE_DOUBLE, "._net.pdiparams": APPLE_DOUBLE, ".DS_Store": "x"}),
            ("Inference.JSON", {}),
        ]):  # fmt: skip
            with self.subTest(program):
                self.copy_demo(str(number), program, program.split(".")[0].lower() + ".pdiparams")
                for name, data in strays.items():
                    self.write(f"{number}/{name}", data)
                self.assert_is_demo(number)

    def test_the_only_model_below_a_folder_is_found(self):
        self.copy_demo("outer/det")
        self.copy_demo("outer/__MACOSX")
        (self.folder / "outer/pictures").mkdir()
        self.assert_is_demo("outer")
        self.copy_demo("outer/rec")
        self.tirc("inspect", "outer", status=2, says="outer/det/inference.json, outer/rec/inference.json")

    def test_a_companion_file_points_to_the_program(self):
        self.copy_demo("m")
        for name in ("inference.yml", "infer_cfg.YAML", "inference.pdiparams.info", "config.json", "._inference.json"):
            self.write(f"m/{name}", "{}")
            self.tirc("inspect", f"m/{name}", status=2, says="the program beside it, m/inference.json")
        self.tirc("inspect", "m/inference.pdiparams", status=2, says="m/inference.json")

    def test_a_pipe_is_refused_without_waiting(self):
        for name in ("pipe", "pipe.tir", "pipe.tirc", "pipe.tar"):
            os.mkfifo(self.folder / name)
            self.tirc("inspect", name, status=2, says="not a regular file", timeout=60)

    def pack(self, name, mode, inner, **options):
        with tarfile.open(self.folder / name, mode, **options) as archive:
            for stray in (f"{inner}/._inference.json", "../outside/inference.json"):
                entry = tarfile.TarInfo(stray)
                entry.size = len(APPLE_DOUBLE)
                archive.addfile(entry, io.BytesIO(APPLE_DOUBLE))
            archive.add(DEMO, inner)

    def test_a_tar_archive_is_a_model(self):
        self.pack("rec.tar", "w", "rec_infer", format=tarfile.GNU_FORMAT)
        self.pack("flat.TAR", "w", ".")
        self.pack("deep.tar.gz", "w:gz", "inference/模型" + "x" * 120, compresslevel=1)
        before = self.snapshot()
        for name in ("rec.tar", "flat.TAR", "deep.tar.gz"):
            self.assert_is_demo(name)
        self.assertTrue(self.snapshot() == before)
        self.tirc("compile", "deep.tar.gz", says="deep.tirc")
        self.tirc("check", "deep.tirc", "--inputs", DEMO / "in_0.npz", "--expect", DEMO / "want_0.npz")
        for name in ("rec.tar", "deep.tar.gz"):
            whole = (self.folder / name).read_bytes()
            self.write("cut", whole[: len(whole) // 2])
            self.tirc("inspect", "cut", status=2, says="cut is cut short")

    def test_a_compressed_archive_that_claims_too_much(self):
        entry = tarfile.TarInfo("m/inference.pdiparams")
        entry.size = 3 << 30
        with tarfile.open(self.folder / "big.tgz", "w:gz") as archive:
            archive.fileobj.write(entry.tobuf())
        self.tirc("inspect", "big.tgz", status=2, says="limit of 2 GiB")


class Inputs(cli_test.Cli):
    def test_named_and_unnamed_arrays_mix(self):
        self.write("two.tir", DIFFERENCE)
        np.save(self.folder / "a.npy", 3 * X)
        for unnamed, named, flags in [
            ([3 * X], {"b": X}, []),
            ([X], {"a": 3 * X}, []),
            ([3 * X, X], {"labels": np.array(["cat"]), "meta": np.array({}, object)}, []),
            ([X], {}, ["--input", "a=a.npy"]),
            ([0 * X, X], {}, ["--input", "a=a.npy"]),
        ]:
            np.savez(self.folder / "mixed.npz", *unnamed, **named)
            with zipfile.ZipFile(self.folder / "mixed.npz", "a") as archive:
                archive.writestr("__MACOSX/._a.npy", APPLE_DOUBLE)
            self.assert_same(self.outputs("two.tir", "--inputs", "mixed.npz", *flags, "--interpret")["d"], 2 * X)

    def test_expected_arrays_go_by_name_or_number(self):
        self.write("two.tir", DIFFERENCE)
        np.savez(self.folder / "in.npz", a=3 * X, b=X)
        for unnamed, named in [
            ([2 * X], {"s": 4 * X, "labels": np.array(["cat"])}),
            ([], {"s": 4 * X, "d": 2 * X}),
            ([], {"first": 2 * X, "second": 4 * X}),
        ]:
            np.savez(self.folder / "want.npz", *unnamed, **named)
            self.tirc("check", "two.tir", "--inputs", "in.npz", "--expect", "want.npz", "--interpret")

    def test_a_large_npy_is_mapped(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

        array = np.lib.format.open_memmap(self.folder / "big.npy", "w+", "f4", (1_150_000, 1000))
        array[-1, -1] = 7
        array.flush()
        self.write("last.tir", "tir 1 function(%x: f32[n,1000], %i: i64[1]) { return take(%x, %i, axis=0) as y }")
        np.savez(self.folder / "in.npz", i=[len(array) - 1])
        got = self.outputs("last.tir", "--input", "x=big.npy", "--inputs", "in.npz", preexec_fn=limit)
        self.assert_same(got["y"], np.array(array[-1:]))

    def test_bench_takes_an_open_batch_as_1_or_as_given(self):
        self.write("two.tir", DIFFERENCE)
        for flags in ([], ["--shape", "a=?x3"], ["--shape", "b=5x3"]):
            self.tirc("bench", "two.tir", "--repeat", 1, *flags, says="median")
        self.tirc("bench", DEMO, status=2, says="--shape x=1x1x24x?")


if __name__ == "__main__":
    unittest.main()
