"""Runs saved models on a CPU through ONNX Runtime, without the wait for torch and transformers."""
