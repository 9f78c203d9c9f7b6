#!/usr/bin/python3
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "scripts/check-layers"
HEADERS = ["ir/dim.h", "runtime/abi.h", "runtime/pool.h", "runtime/include/tirc/runtime.h", "lowering/lower.h"]
ROWS = [
    ("ir/a.cpp", "<vector>", True),
    ("ir/passes/a.cpp", '"ir/dim.h"', True),
    ("ir/a.cpp", '"dim.h"', True),
    ("ir/a.cpp", '"lowering/lower.h"', False),
    ("ir/passes/a.cpp", '"../../lowering/lower.h"', False),
    ("ir/a.h", "<Eigen/Core>", False),
    ("ir/a.h", "<boost/any.hpp>", False),
    ("ir/a.h", '"zlib.h"', False),
    ("frontend_paddle/a.cpp", '"framework.pb.h"', True),
    ("kernels/a.cpp", '"runtime/abi.h"', True),
    ("kernels/a.cpp", "<immintrin.h>", True),
    ("kernels/a.cpp", '"runtime/pool.h"', False),
    ("lowering/a.cpp", "<llvm/IR/Module.h>", True),
    ("lowering/a.cpp", "<tirc/runtime.h>", False),
    ("lowering/emit/a.cpp", '"lowering/program/kernel.h"', True),
    ("lowering/emit/a.cpp", '"lowering/plan/planner.h"', False),
    ("lowering/choose/a.cpp", '"lowering/lower.h"', False),
    ("lowering/plan/products/a.cpp", '"lowering/choose/tiles.h"', True),
    ("lowering/emit/arch/a.cpp", "<llvm/IR/IntrinsicsX86.h>", True),
    ("lowering/emit/a.cpp", "<llvm/IR/IntrinsicsX86.h>", False),
    ("runtime/a.cpp", "<sys/mman.h>", True),
    ("runtime/a.cpp", '"llvm/IR/Module.h"', False),
    ("runtime/a.cpp", '"ir/dim.h"', False),
    ("driver/a.cpp", "<tirc/runtime.h>", True),
    ("driver/a.cpp", "<google/protobuf/message.h>", False),
]


class CheckLayers(unittest.TestCase):
    def test_allows_only_what_the_layer_may_use(self):
        for source, header, allowed in ROWS:
            with self.subTest(source=source, header=header), tempfile.TemporaryDirectory() as root:
                for name, text in {**dict.fromkeys(HEADERS, ""), source: f"\n#include {header}\n"}.items():
                    Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(root, name).write_text(text)
                done = subprocess.run([CHECK, root], capture_output=True, text=True)
                self.assertEqual(done.returncode, 0 if allowed else 1)
                self.assertEqual(f"{source}:2:" in done.stdout, not allowed)


if __name__ == "__main__":
    unittest.main()
