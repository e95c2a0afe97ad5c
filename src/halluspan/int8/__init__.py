"""The CPU runtime: an encoder as an 8-bit ONNX graph, run by onnxruntime with no torch in the process."""
