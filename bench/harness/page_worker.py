"""Runs one page reader, in the OCR clients' environment: `page_worker.py READER THREADS MODELS`.

Reads a picture's path from each line of its input, and answers with a line of JSON. It imports nothing of the harness.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Read = Callable[[str], list[str]]

# PaddleOCR 3 needs Paddle 3 files. These have PP-OCRv5's programs and PP-OCRv4's weights.
PADDLEOCR_MODELS = {
    "text_detection": ("PP-OCRv5_mobile_det", "ppocr_v5_mobile_det_pir"),
    "textline_orientation": ("PP-LCNet_x0_25_textline_ori", "pplcnet_x0_25_textline_ori_pir"),
    "text_recognition": ("PP-OCRv5_mobile_rec", "ppocr_v5_mobile_rec_pir"),
}
RAPIDOCR_MODELS = {
    "Det": "ch_PP-OCRv4_det_infer.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_infer.onnx",
    "Rec": "ch_PP-OCRv4_rec_infer.onnx",
}
LETTERS = "ppocr_keys_v1.txt"


def paddleocr(engine: str, threads: int, models: Path) -> Read:
    options: dict[str, Any] = {"cpu_threads": threads}
    if engine == "tirc":
        import tirc.as_paddle

        tirc.as_paddle.install()
    if engine == "onnxruntime":
        options = {"engine": engine, "engine_config": {"intra_op_num_threads": threads, "inter_op_num_threads": 1}}
        models /= "onnx"
    for part, (name, folder) in PADDLEOCR_MODELS.items():
        options |= {f"{part}_model_name": name, f"{part}_model_dir": str(models / folder)}
    from paddleocr import PaddleOCR

    client = PaddleOCR(use_doc_orientation_classify=False, use_doc_unwarping=False, device="cpu", **options)
    return lambda path: client.predict(path)[0]["rec_texts"]


def rapidocr(engine: str, threads: int, models: Path) -> Read:
    if engine == "openvino":
        sys.path.append(os.environ["OPENVINO_FOLDER"])
        import openvino

        # Unasked, it computes in bfloat16 on some CPUs, and RapidOCR has no setting for that.
        compile_model = openvino.Core.compile_model
        openvino.Core.compile_model = lambda *a, **k: compile_model(*a, **k, config={"INFERENCE_PRECISION_HINT": "f32"})
    from rapidocr import EngineType, ModelType, OCRVersion, RapidOCR

    settings = {
        "Global.log_level": "error",
        "Rec.rec_keys_path": str(models / LETTERS),
        "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "EngineConfig.openvino.inference_num_threads": threads,
    }
    for part, file in RAPIDOCR_MODELS.items():
        settings[f"{part}.engine_type"], settings[f"{part}.model_path"] = (
            EngineType(engine),
            str(models / "onnx" / file),
        )
        settings[f"{part}.ocr_version"], settings[f"{part}.model_type"] = OCRVersion.PPOCRV4, ModelType.MOBILE
    client = RapidOCR(params=settings)
    return lambda path: list(client(path).txts or [])


def tirc_ocr(precision: str, threads: int, models: Path) -> Read:
    from tirc.ocr import Reader

    det, rec, cls = (models / name for name in ("ppocr_v4_det", "ppocr_v4_rec", "ppocr_v2_cls"))
    reader = Reader(det, rec, cls, models / LETTERS, threads, precision)
    return lambda path: [line.text for line in reader.read(path)]


def memory_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # The clients print.
    (program, engine), threads, models = sys.argv[1].split("/"), int(sys.argv[2]), Path(sys.argv[3])
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    read = {"paddleocr": paddleocr, "rapidocr": rapidocr, "tirc.ocr": tirc_ocr}[program](engine, threads, models)
    for request in sys.stdin:
        start, cpu_start = time.perf_counter(), time.process_time()
        texts = read(request.rstrip("\n"))
        answer = {
            "texts": texts,
            "seconds": time.perf_counter() - start,
            "cpu_seconds": time.process_time() - cpu_start,
            "total_cpu_seconds": time.process_time(),
            "resident_mb": memory_mb("VmRSS"),
            "peak_mb": memory_mb("VmHWM"),
        }
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
