"""From a float model to an integer one. Not named `quantize`, which is the public function."""
