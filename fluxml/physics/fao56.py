"""Daily reference evapotranspiration after FAO Irrigation and Drainage Paper 56, whose equations are cited.

Temperatures are in °C, radiation in MJ m⁻² d⁻¹, vapour pressure in kPa and evapotranspiration in mm d⁻¹.
"""

import numpy as np

from fluxml.physics.humidity import saturation_pressure

WATT = 0.0864  # one W m⁻² for a day, in MJ m⁻²
EVAPORATED = 0.408  # mm of water for one MJ m⁻²
OVERCAST = 0.25  # Ångström's coefficient a
SUNNY = 0.5  # Ångström's coefficient b
ALBEDO = 0.23
DARK_CLEARNESS = 0.5  # Rs / Rso when the sun does not rise: the standard's value for humid nights


def _sun(latitude: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The latitude, the declination and the sunset hour angle, in radians (equations 24 and 25)."""
    phi = np.radians(latitude)
    declination = 0.409 * np.sin(2 * np.pi * day / 365 - 1.39)
    return phi, declination, np.arccos(np.clip(-np.tan(phi) * np.tan(declination), -1, 1))


def daylight_hours(latitude: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Equation 34: 0 in the polar night, and 24 under the midnight sun."""
    return 24 / np.pi * _sun(latitude, day)[2]


def extraterrestrial_radiation(latitude: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Equations 21 and 23."""
    phi, declination, sunset = _sun(latitude, day)
    nearness = 1 + 0.033 * np.cos(2 * np.pi * day / 365)
    path = sunset * np.sin(phi) * np.sin(declination) + np.cos(phi) * np.cos(declination) * np.sin(sunset)
    return 24 * 60 / np.pi * 0.082 * nearness * path


def solar_radiation(sunshine: np.ndarray, latitude: np.ndarray, day: np.ndarray) -> np.ndarray:
    """From hours of sunshine (equation 35)."""
    share = _ratio(sunshine, daylight_hours(latitude, day), 0)
    return (OVERCAST + SUNNY * share) * extraterrestrial_radiation(latitude, day)


def sunshine_hours(solar: np.ndarray, latitude: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The inverse of `solar_radiation`. To lose nothing, it goes below zero on the darkest days."""
    share = (_ratio(solar, extraterrestrial_radiation(latitude, day), 0).clip(max=1) - OVERCAST) / SUNNY
    return share * daylight_hours(latitude, day)


def wind_at_two_metres(speed: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Equation 47."""
    return np.where(height == 2, speed, speed * 4.87 / np.log(67.8 * height - 5.42))


def mean_saturation(tmax: np.ndarray, tmin: np.ndarray) -> np.ndarray:
    """Equation 12."""
    return (saturation_pressure(tmax) + saturation_pressure(tmin)) / 2


def vapour_from_extremes(
    tmax: np.ndarray, tmin: np.ndarray, rh_max: np.ndarray, rh_min: np.ndarray
) -> np.ndarray:
    """Equation 17."""
    return (saturation_pressure(tmin) * rh_max + saturation_pressure(tmax) * rh_min) / 200


def net_radiation(
    tmax: np.ndarray,
    tmin: np.ndarray,
    vapour: np.ndarray,
    solar: np.ndarray,
    extraterrestrial: np.ndarray,
    elevation: np.ndarray,
) -> np.ndarray:
    """Equations 37 to 40. Rs / Rso is kept above 0.3, below which the long-wave loss would become a gain."""
    clearness = _ratio(solar, (0.75 + 2e-5 * elevation) * extraterrestrial, DARK_CLEARNESS).clip(0.3, 1)
    emitted = 4.903e-9 * ((tmax + 273.16) ** 4 + (tmin + 273.16) ** 4) / 2
    return (1 - ALBEDO) * solar - emitted * (0.34 - 0.14 * np.sqrt(vapour)) * (1.35 * clearness - 0.35)


def penman_monteith(
    tmax: np.ndarray,
    tmin: np.ndarray,
    vapour: np.ndarray,
    wind: np.ndarray,
    available: np.ndarray,
    elevation: np.ndarray,
) -> np.ndarray:
    """Equation 6. `available` is the net radiation less the soil heat flux. Condensation counts as zero."""
    mean = (tmax + tmin) / 2
    slope = 4098 * saturation_pressure(mean) / (mean + 237.3) ** 2
    psychrometric = 0.665e-3 * 101.3 * ((293 - 0.0065 * elevation) / 293) ** 5.26
    drying = psychrometric * 900 / (mean + 273) * wind * (mean_saturation(tmax, tmin) - vapour)
    return np.maximum(
        0, (EVAPORATED * slope * available + drying) / (slope + psychrometric * (1 + 0.34 * wind))
    )


def hargreaves(tmax: np.ndarray, tmin: np.ndarray, extraterrestrial: np.ndarray) -> np.ndarray:
    """Equation 52, and zero where that is negative."""
    warmth = np.maximum(0, (tmax + tmin) / 2 + 17.8)
    return 0.0023 * warmth * np.sqrt(np.maximum(0, tmax - tmin)) * EVAPORATED * extraterrestrial


def _ratio(top: np.ndarray, bottom: np.ndarray, in_the_dark: float) -> np.ndarray:
    return np.where(
        (bottom > 0) | np.isnan(top * bottom), top / np.where(bottom == 0, 1, bottom), in_the_dark
    )
