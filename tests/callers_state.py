"""The settings of a process that a call to fluxml must leave as they were."""

import faulthandler
import logging
import os
import random
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import threadpoolctl
import torch


def process_state():
    with ThreadPoolExecutor(1) as pool:
        in_new_thread = pool.submit(torch.get_num_threads).result()
    _, numpy_key, numpy_place, *_ = np.random.get_state()
    return {
        "environment": dict(os.environ),
        "folder": Path.cwd(),
        "random": hash(random.getstate()),
        "numpy's generator": (hash(numpy_key.tobytes()), numpy_place),
        "torch's generator": hash(torch.get_rng_state().numpy().tobytes()),
        "torch's threads": (torch.get_num_threads(), in_new_thread),
        "torch's precision": torch.backends.mkldnn.matmul.fp32_precision,
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "rcParams": {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"},
        "warnings": list(warnings.filters),
        "loggers": {name: logging.getLogger(name).level for name in ("", "optuna", "ray", "sqlalchemy.pool")},
        "signals": {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)},
        "faulthandler": faulthandler.is_enabled(),
    }
