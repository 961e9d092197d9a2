"""Times opwright beside PyTorch and ONNX Runtime, through each interface that users call."""
