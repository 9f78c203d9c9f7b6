#!/usr/bin/python3
import json
import os
import tempfile
import unittest
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from harness import compare, convert, publish
from harness.cases import Case
from harness.isolate import EngineError, isolated
from harness.peers import Setting
from harness.results import Report, Row, Score
from harness.startup import Startup


def make_report():
    rows = [
        Row("a", "1", 1, {"tirc": Score(1), "onnxruntime": Score(4), "mnn": Score(2, wrong="off")}),
        Row("b", "1", 1, {"tirc": Score(1), "onnxruntime": Score(8), "mnn": Score(failed="no")}),
        Row("c", "1", 1, {"tirc": Score(1, wrong="off"), "onnxruntime": Score(9), "mnn": Score(9)}),
    ]
    return Report("Median ms", "A <CPU>", "bench/run", {"tirc": "1", "onnxruntime": "2", "mnn": "3"}, rows)


class Harness(unittest.TestCase):
    def test_answers_are_held_to_the_case(self):
        case = Case(Path(), {"rtol": 0.01, "atol": [0, 0], "unordered_rows": [1]}, {})
        values, rows = np.array([1, np.nan]), np.array([[1.0, 2], [3, 4]])
        for got, same in [
            ([values * 1.005, rows[::-1]], True),
            ([values * 1.02, rows], False),
            ([values[::-1], rows], False),
            ([values[None], rows], False),
            ([values, rows[[0, 0]]], False),
            ([values], False),
        ]:
            with self.subTest(got):
                self.assertEqual(case.difference(got, [values, rows]) is None, same)

    def test_a_wrong_peer_counts_and_a_wrong_tirc_does_not(self):
        report = make_report()
        self.assertAlmostEqual(report.mean_gain(["onnxruntime", "mnn"], 1), 4)
        self.assertEqual([row.tirc_is_faulty for row in report.rows], [False, False, True])

    def test_engines_take_turns_and_one_that_fails_drops_out(self):
        order = []

        def measure(name):
            order.append(name)
            if name == "b":
                raise EngineError("broken")
            return len(order)

        plan = compare.Plan(["a", "b", "c"], None, 2, 1, 1, min)
        contest = compare.Contest(plan, None, Setting(1, static=True))
        contest.play([{name: lambda name=name: measure(name) for name in "abc"}] * 2, sum)
        self.assertEqual(order, list("abcac"))
        self.assertEqual(contest.scores, {"a": Score(5, [1, 4]), "b": Score(failed="broken"), "c": Score(8, [3, 5])})

    def test_a_crash_stays_in_the_child(self):
        self.assertEqual(isolated(abs, -2), 2)
        self.assertRaisesRegex(EngineError, "status 7", isolated, os._exit, 7)
        self.assertRaisesRegex(EngineError, "invalid literal", isolated, int, "x")

    def test_a_failed_conversion_is_remembered_and_leaves_no_model(self):
        def fail(out):
            out.write_text("half")
            raise EngineError("no such op")

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            for write in (fail, Path.touch):
                self.assertRaisesRegex(EngineError, "no such op", convert.cached, path, write)
            self.assertFalse(path.exists())

    def test_every_size_is_new(self):
        case = Case(Path(), {}, {"x": (1, 3, 640, 640)})
        shapes = {call["x"] for call in compare.new_sizes(case, 200)}
        self.assertEqual(len(shapes - {case.shapes["x"]}), 200)
        self.assertTrue(all(shape[2] % 32 == shape[3] % 32 == 0 for shape in shapes))
        self.assertRaisesRegex(EngineError, "lower --calls", compare.new_sizes, case, 1000)

    def test_startup_limits(self):
        self.assertEqual(list(Startup("a", 1, 9.9, 9.9, 7, 2).excesses()), [])
        self.assertEqual(len(list(Startup("a", 1, 10, 10, 7.1, 2).excesses())), 3)

    def test_publishing_replaces_only_the_generated_part(self):
        report = Report.from_json(json.loads(json.dumps(asdict(make_report()))))
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "page.md")
            page.write_text(f"top\n{publish.BEGIN}\nstale\n{publish.END}\nend\n")
            publish.publish(report, page)
            text = " ".join(page.read_text().split())
            self.assertRegex(text, r"^top .* end$")
            self.assertNotIn("stale", text)
            self.assertIn("| a | 1 | 1.00 | 4.00 | 2.00! | 4.00× | 2.00× |", text)
            self.assertIn("| **Geometric mean of 2** | 1 | | | | 5.66× | 4.00× |", text)
            self.assertIn("8.00×", ElementTree.parse(page.with_suffix(".svg")).getroot().itertext())
            page.write_text("no markers")
            self.assertRaises(ValueError, publish.publish, report, page)


if __name__ == "__main__":
    unittest.main()
