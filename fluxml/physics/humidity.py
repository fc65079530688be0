"""Water vapour in air."""

import numpy as np


def saturation_pressure(temperature: np.ndarray) -> np.ndarray:
    """Saturation vapour pressure in kPa at a temperature in °C (FAO-56, equation 11)."""
    return 0.6108 * np.exp(17.27 * temperature / (temperature + 237.3))
