"""Units as people spell them, and their conversion."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np

FLUX = "µmol m⁻² s⁻¹"
ENERGY = "W m⁻²"
SPEED = "m s⁻¹"
FLOW = "m³ s⁻¹"
TRACE_FLUX = "nmol m⁻² s⁻¹"
MG_CO2 = "mg CO2 m-2 s-1"
_MG = 1 / 0.04401
_GRAM_C = 1e6 / 12.011
_DAY = 86400
_FOOT = 0.3048


class Conversion(NamedTuple):
    """value × factor × (the step in seconds) ** step_power + offset"""

    factor: float
    offset: float = 0
    step_power: int = 0


def _pressures(pascals: float) -> dict[str, Conversion]:
    sizes = {"Pa": 1, "hPa|mbar|mb|millibar|百帕": 100, "kPa|千帕": 1000, "mmHg": 133.322, "inHg": 3386.39}
    return {names: Conversion(size / pascals) for names, size in sizes.items()}


# For each unit in use, what can be converted to it.
_SCALES = {
    FLUX: {
        "umol m-2 s-1|uE m-2 s-1|umol photon m-2 s-1|umol photons m-2 s-1": Conversion(1),
        "mmol m-2 s-1": Conversion(1000),
        "mol m-2 d-1": Conversion(1e6 / _DAY),
        "mg m-2 s-1": Conversion(_MG),
        "mg m-2 h-1": Conversion(_MG / 3600),
        "mgC m-2 s-1": Conversion(_GRAM_C / 1000),
        "gC m-2 d-1": Conversion(_GRAM_C / _DAY),
        "gC m-2 y-1|gC m-2 yr-1|gC m-2 a-1": Conversion(_GRAM_C / _DAY / 365.25),
        "gC m-2": Conversion(_GRAM_C, step_power=-1),
    },
    TRACE_FLUX: {
        "nmol m-2 s-1|nmolCH4 m-2 s-1": Conversion(1),
        "umol m-2 s-1|umolCH4 m-2 s-1": Conversion(1000),
    },
    ENERGY: {
        "W m-2|J m-2 s-1|Watts meter-2": Conversion(1),
        "kW m-2": Conversion(1000),
        "MJ m-2 d-1": Conversion(1e6 / _DAY),
        "MJ m-2 h-1": Conversion(1e6 / 3600),
        "MJ m-2": Conversion(1e6, step_power=-1),
        "kJ m-2 d-1": Conversion(1e3 / _DAY),
        "kJ m-2": Conversion(1e3, step_power=-1),
        "J m-2": Conversion(1, step_power=-1),
        "J cm-2": Conversion(1e4, step_power=-1),
        "Wh m-2": Conversion(3600, step_power=-1),
        "kWh m-2 d-1|kW-h m-2 d-1": Conversion(3.6e6 / _DAY),
        "Ly d-1|langley d-1": Conversion(41840 / _DAY),
    },
    "°C": {
        "degC|C|oC|Celsius|deg Celsius|摄氏度": Conversion(1),
        "K|degK|kelvin": Conversion(1, -273.15),
        "degF|F|Fahrenheit|deg Fahrenheit": Conversion(5 / 9, -160 / 9),
    },
    "%": {
        "%|percent|per cent|pct|% vol|vol %|%RH": Conversion(1),
        "fraction|0-1|m3 m-3|cm3 cm-3|v v-1": Conversion(100),
    },
    SPEED: {
        "m s-1": Conversion(1),
        "cm s-1": Conversion(0.01),
        "km h-1|kph|kmh": Conversion(1 / 3.6),
        "km d-1": Conversion(1000 / _DAY),
        "mph|mp h-1": Conversion(0.44704),
        "kn|kt|kts|knots": Conversion(1852 / 3600),
    },
    "hPa": _pressures(100),
    "kPa": _pressures(1000),
    "µmol mol⁻¹": {
        "umol mol-1|ppm|ppmv": Conversion(1),
        "mmol mol-1": Conversion(1000),
        "ppb": Conversion(0.001),
    },
    "°": {"deg|deg from north|decimal deg|degN|degE|deg north|deg east|度": Conversion(1)},
    "mm": {
        "mm|kg m-2|毫米": Conversion(1),
        "cm": Conversion(10),
        "m": Conversion(1000),
        "in|inch|inches": Conversion(25.4),
        "mm s-1|kg m-2 s-1": Conversion(1, step_power=1),
        "mm h-1": Conversion(1 / 3600, step_power=1),
        "mm d-1": Conversion(1 / _DAY, step_power=1),
        "in d-1": Conversion(25.4 / _DAY, step_power=1),
    },
    "h": {"h|h d-1|小时": Conversion(1), "min|minutes": Conversion(1 / 60), "s": Conversion(1 / 3600)},
    "m": {"m|masl": Conversion(1), "ft|feet": Conversion(_FOOT)},
    FLOW: {
        "m3 s-1|cms|cumecs": Conversion(1),
        "ft3 s-1|cfs": Conversion(_FOOT**3),
        "l s-1": Conversion(0.001),
    },
}
_WORDS = {
    "degrees?|°": "deg",
    "hours?|hrs?": "h",
    "days?": "d",
    "seconds?|sec": "s",
    "μ|micro ?": "u",
    "met(er|re)s?": "m",
    "[−–]": "-",
}
_PLACEHOLDER = re.compile(r"[-–—#/?1]*|n/?a|nan|none|unitless|adimensional|-9+", re.IGNORECASE)
_UNIT_LIKE = re.compile(r".*(%|°|[a-z]\d?/[a-z]|[a-z][-−][123](?!\d)).*|t|kg|g|ha|km2?|m[23]|v|mv|acres|bu")


@lru_cache(4096)
def _spelling(unit: str) -> str:
    """One spelling for W/m², W m-2 and [W+1m-2]."""
    text = unicodedata.normalize("NFKC", unit).casefold()
    for pattern, word in _WORDS.items():
        text = re.sub(pattern, word, text)
    text = re.sub(r"co2|\+1|\+|_[ad](?![a-z])", "", text)
    text, _, below = re.sub(r"[\^{}]|\*\*", "", text).partition("/")
    text += "".join(f"{name}-{power or 1}" for name, power in re.findall(r"([^\W\d_]+)(\d*)", below))
    return re.sub(r"[\s()\[\]*·•⋅._]", "", text).replace("s-1m-2", "m-2s-1")


_KNOWN = {
    unit: {_spelling(name): scale for names, scale in scales.items() for name in names.split("|")}
    for unit, scales in _SCALES.items()
}


def stated(text: str) -> str:
    """The unit in a cell of a units row, or nothing if that holds a placeholder."""
    text = text.strip()
    text = text[1:-1].strip() if re.fullmatch(r"\[.*\]|\([^()]*\)", text) else text
    return "" if _PLACEHOLDER.fullmatch(text) else text


def is_unit(text: str) -> bool:
    known = any(is_convertible(text, unit) for unit in _KNOWN)
    return known or bool(_UNIT_LIKE.fullmatch(unicodedata.normalize("NFKC", text).casefold()))


def _conversion(source: str, unit: str) -> Conversion | None:
    """A unit may begin with a power of ten below one, as in `0.1 degC`."""
    scaled = re.fullmatch(r"(0[.,]0*1)\s*(\D.*)", source)
    found = _KNOWN.get(unit, {}).get(_spelling(scaled[2] if scaled else source))
    return (
        found._replace(factor=found.factor * float(scaled[1].replace(",", ".")))
        if found and scaled
        else found
    )


def is_convertible(source: str, unit: str) -> bool:
    return _conversion(source, unit) is not None


def is_same(source: str, unit: str) -> bool:
    return _spelling(source) == _spelling(unit) or _conversion(source, unit) == Conversion(1)


def is_regional(source: str) -> bool:
    """Whether a unit shows that its file is not in plain metric ones."""
    return source.startswith(("0.1", "0,1")) or any(
        _conversion(source, unit) == _conversion(own, unit)
        for own, unit in [("degF", "°C"), ("mph", SPEED), ("in", "mm")]
    )


def convert(values: np.ndarray, source: str, unit: str, step_seconds: float | np.ndarray) -> np.ndarray:
    scale = _conversion(source, unit)
    assert scale
    if scale == Conversion(1):
        return values
    return values * (scale.factor * step_seconds ** float(scale.step_power)) + scale.offset
