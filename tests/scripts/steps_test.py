#!/usr/bin/python3
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROWS = [
    ("step a true; step b echo '3 passed, 0 failed'", "4 passed, 0 failed", 0),
    ("step a false; step b true", "1 passed, 1 failed", 1),
    ("step a echo '3 passed, 2 failed'", "3 passed, 2 failed", 1),
    ("step a sh -c 'echo 3 passed, 0 failed; exit 1'", "3 passed, 1 failed", 1),
    ("step a no-such-program", "0 passed, 1 failed", 1),
]


class Steps(unittest.TestCase):
    def test_one_total_counts_every_failure(self):
        for steps, total, status in ROWS:
            with self.subTest(steps):
                script = f"set -u; source scripts/checks.sh; {steps}; finish"
                done = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, text=True)
                self.assertEqual((done.stdout.splitlines()[-1], done.returncode), (total, status))
                self.assertEqual(done.stdout.count(" passed, "), 1)


if __name__ == "__main__":
    unittest.main()
