"""Parameters, metrics and tags in the form that MLflow accepts."""

import hashlib
import math
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

CURVE_POINTS = 200
MAX_VALUE = 6000


def safe_key(text: str) -> str:
    """A key that MLflow accepts. Text that had to be changed gets a suffix that keeps it apart."""
    key = re.sub(r"\.\.+", "_", re.sub(r"[^\w .-]", "_", text)).strip(". ")[:230]
    return key if key == text and key else f"{key}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def now() -> int:
    """In milliseconds."""
    return int(time.time() * 1000)


def entries(
    params: Mapping[str, Any] | None = None,
    metrics: Mapping[str, float] | None = None,
    curves: Mapping[str, Sequence[float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Nested parameters get dotted keys. Long curves are thinned, and what is not finite is left out."""
    logged = now()
    points = [(key, value, 0) for key, value in (metrics or {}).items()]
    for key, curve in (curves or {}).items():
        stride = 1 + len(curve) // CURVE_POINTS
        points += [(key, curve[i], i + 1) for i in range((len(curve) - 1) % stride, len(curve), stride)]
    return {
        "metrics": [(safe_key(key), float(v), logged, step) for key, v, step in points if math.isfinite(v)],
        "params": {safe_key(key): str(value)[:MAX_VALUE] for key, value in flatten(params or {}).items()},
        "tags": {key: value[:MAX_VALUE] for key, value in (tags or {}).items()},
    }
