"""Runs backbones: the float32 reference, ONNX Runtime and CUDA."""
