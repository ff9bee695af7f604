"""One training loop, ONNX export, and what each task feeds them."""
