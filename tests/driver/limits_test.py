#!/usr/bin/python3
"""Past each limit of docs/safety.md comes a refusal, within 4 GB of address space. TIRC names the program."""

import json
import resource
import unittest
import zipfile

import cli_test
import numpy as np

LEGACY_OP = b"\x22\x03\x1a\x01a"  # A block's op, of the type "a".


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # Only to end a hang.


def text(statements, params="%x: f32[n]"):
    return f"tir 1 function({params}) {{ {statements} }}"


def json_program(ops):
    return '{"program": {"regions": [{"blocks": [{"ops": [' + ops + "]}]}]}}"


def json_input(shape):
    kind = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape]}
    return json.dumps({"#": "1.data", "A": [{"N": "name", "AT": "x"}], "O": [{"%": 1, "TT": kind}]})


def length_of(data):
    size, digits = len(data), []
    while size:
        size, digits = size >> 7, [*digits, size & 127 | 128 * (size > 127)]
    return bytes(digits)


class Limits(cli_test.Cli):
    def refuses(self, name, data, says, status=2):
        self.write(name, data)
        self.tirc("compile", name, "-o", "a.tirc", status=status, says=says, preexec_fn=cap)
        self.assertFalse((self.folder / "a.tirc").exists())

    def test_file_size(self):
        for gibibytes, says in [(2, "limit of 2 GiB"), (5, "big.json")]:
            with (self.folder / "big.json").open("wb") as file:
                file.write(b"{")
                file.truncate(gibibytes << 30)
            self.tirc("inspect", "big.json", status=2, says=says, preexec_fn=cap)

    def test_an_archive_that_claims_a_huge_array(self):
        with zipfile.ZipFile(self.folder / "big.npz", "w") as archive:
            archive.writestr("x.npy", "")
            archive.filelist[0].file_size = 3 << 30
        self.tirc("run", "double.tir", "--inputs", "big.npz", status=2, says="limit of 2 GiB", preexec_fn=cap)

    def test_op_count(self):
        count = 2_000_001
        says = "limit of 2000000 ops"
        self.refuses("many.json", json_program(",".join(['{"#":"1.a"}'] * count)), says)
        self.refuses("many.pdmodel", b"\x0a" + length_of(LEGACY_OP * count) + LEGACY_OP * count, says)
        self.refuses("many.tir", text("return " + ",".join(["abs(%x)"] * count)), says)

    def test_nesting(self):
        self.refuses("deep.tir", text("return " + "abs(" * 100_000), "100 deep")
        self.refuses("deep.tir", text("return %x", "%x: f32[" + "(" * 100_000), "100 deep")
        branch = '{"#": "1.if", "I": [{"%": 1}], "regions": [{"blocks": [{"ops": ['
        self.refuses("deep.json", json_program(json_input([1]) + "," + branch * 65 + "]}]}]}" * 65), "64 deep")
        self.refuses("deep.json", '{"program":' + "[" * 100_000 + "]" * 100_000 + "}", "deep.json")

    def test_rank(self):
        self.refuses("wide.tir", text(f"return reshape(%x, shape=[n{',1' * 32}])"), "limit of 32")

    def test_size_arithmetic(self):
        self.refuses("huge.tir", text(f"return tile(%x, repeats=[{2**62}])", "%x: f32[4]"), "64 bits")

    def test_tensor_bytes(self):
        self.write("big.tir", text("return tile(tile(%x, repeats=[n]), repeats=[n])"))
        for size, flags, says in [
            (2**12, ["--interpret"], "limit of 64 GiB"),
            (2**11, ["--interpret"], "not enough memory"),
            (2**11, [], "cannot allocate"),
            (2**22, [], "too large"),
        ]:
            np.savez(self.folder / "in.npz", x=np.zeros(size, "f4"))
            self.tirc("run", "big.tir", "--inputs", "in.npz", *flags, status=2, says=says, preexec_fn=cap)

    def test_constant_folding_leaves_the_rest_to_the_run(self):
        ranges = [f"arange(f32[]{{{start}}}, f32[]{{1}}, count={2**22})" for start in range(300)]
        self.write("fold.tir", text("return " + ",".join(ranges)))
        left = self.tirc("opt", "fold.tir", "--passes", "fold-constants", "--no-weights", preexec_fn=cap)
        self.assertEqual(left.count("arange"), 300 - 32)


if __name__ == "__main__":
    unittest.main()
