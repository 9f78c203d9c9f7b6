"""Times tirc beside ONNX Runtime, OpenVINO, MNN and Paddle Inference. Start it with bench/run."""
