#!/bin/sh
# Test every torch model on this machine's GPU, and time the networks there. Neither mlflow nor ray is needed.
set -eu
cd "$(dirname "$0")/.."
python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no GPU here.')"
python -m pytest --noconftest tests/models/test_on_cuda.py
python -m benchmarks tcn repeats evolution --device cuda
