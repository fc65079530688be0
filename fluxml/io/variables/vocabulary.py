"""The canonical variables: their units, their other names and their possible values."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from fluxml.data.names import key
from fluxml.data.units import ENERGY, FLOW, FLUX, SPEED, TRACE_FLUX, is_convertible
from fluxml.io.format import Format, look_up


@dataclass(frozen=True)
class Quantity:
    unit: str
    aliases: str = ""  # column keys, best first
    possible: tuple[float, float] = (-float("inf"), float("inf"))  # values beyond it count as missing
    usual: float | None = None  # the size that few values exceed, where that is well inside `possible`
    floor: float | None = None  # a record that never exceeds it is in another unit
    mistaken: tuple[str, ...] = ()  # units that the values can betray
    daily: tuple[float, float] = (-float("inf"), float("inf"))  # what a day's mean or extreme can be
    regional: bool = False  # its unit differs by country, and its values may not show it
    if_stated: str = ""  # aliases that mean other things too, and count only with a unit
    keeps_others: bool = False  # a column in a unit that cannot be converted keeps its values
    assumed: bool = True  # False: a column that states no unit keeps its values and gets none


_DEGREES = ("K", "degF", "0.1 degC")


def _air(aliases: str) -> Quantity:
    return Quantity("°C", aliases, (-90, 70), usual=57, mistaken=_DEGREES, daily=(-90, 60), regional=True)


def _humidity(aliases: str) -> Quantity:
    return Quantity("%", aliases, (-5, 130), floor=1.3, mistaken=("fraction",), daily=(0, 105))


def _energy(aliases: str, low: float = -1500, if_stated: str = "") -> Quantity:
    return Quantity(ENERGY, aliases, (low, 2500), if_stated=if_stated)


def _light(aliases: str = "") -> Quantity:
    return Quantity(FLUX, aliases, (-90, 5000))


QUANTITIES = {
    "NEE": Quantity(
        FLUX, "fc co2_flux fco2 fc_molar fc_mass co2通量 净生态系统碳交换量", (-3000, 3000), usual=100
    ),
    "FCH4": Quantity(TRACE_FLUX, "ch4_flux", (-1e5, 1e5), keeps_others=True),
    "LE": _energy("latent_heat_flux latent_heat 潜热通量"),
    "H": _energy("hs sensible_heat_flux sensible_heat 显热通量 感热通量"),
    "G": _energy("shf soil_heat_flux 土壤热通量"),
    "NETRAD": _energy("rn rnet net_radiation net_rad 净辐射"),
    "SW_IN": _energy(
        "rg swin swdown global_radiation solar_radiation solar_rad 太阳辐射 总辐射",
        -90,
        "rs gr shortwave_radiation",
    ),
    "SW_OUT": _energy("swout swup", -90),
    "LW_IN": _energy("lwin lwdown"),
    "LW_OUT": _energy("lwout lwup"),
    "PPFD_IN": _light("ppfd par 光合有效辐射"),
    "PPFD_OUT": _light(),
    "PPFD_DIF": _light(),
    "TA": _air(
        "tair t_air air_temperature air_temp airtemp airtc airt tmean tavg temperature temp "
        "冠层上方空气温度 近地面空气温度 空气温度 气温 平均气温 温度"
    ),
    "TMAX": _air("t_max ta_max max_temp max_temperature temp_max tasmax 最高气温"),
    "TMIN": _air("t_min ta_min min_temp min_temperature temp_min tasmin 最低气温"),
    "TS": Quantity(
        "°C",
        "tsoil t_soil soil_temperature soil_temp 一层土壤温度 土壤温度",
        (-70, 90),
        usual=70,
        mistaken=_DEGREES,
        regional=True,
    ),
    "RH": _humidity(
        "relative_humidity rel_humidity relhum rhmean rh_mean humidity "
        "冠层上方空气湿度 近地面空气湿度 相对湿度 空气湿度 平均相对湿度 湿度"
    ),
    "RH_MAX": _humidity("rhmax max_rh max_humidity"),
    "RH_MIN": _humidity("rhmin min_rh min_humidity"),
    "VPD": Quantity(
        "hPa", "vapour_pressure_deficit vapor_pressure_deficit 饱和水汽压差", (-30, 150), mistaken=("Pa",)
    ),
    "EA": Quantity(
        "kPa",
        "vapour_pressure vapor_pressure 冠层上方水汽压 近地面水汽压 水汽压",
        (0, 10),
        usual=5.5,
        mistaken=("hPa", "Pa"),
    ),
    "PA": Quantity(
        "kPa", "air_pressure pair patm pressure 大气压 气压", (33, 115), mistaken=("hPa", "Pa", "0.1 hPa")
    ),
    "SWC": Quantity(
        "%",
        "vwc soil_moisture soil_water_content 一层土壤体积含水量 土壤含水量",
        (-5, 110),
        floor=1,
        if_stated="sm",
        mistaken=("fraction",),
    ),
    "USTAR": Quantity(SPEED, "u* u_star friction_velocity 摩擦风速", (-1, 20)),
    "WS": Quantity(
        SPEED,
        "wind_speed windspeed wind wspd u2 ws_ms 冠层上方风速 近地面风速 风速 平均风速",
        (-1, 120),
        daily=(0, 40),
        regional=True,
    ),
    "WD": Quantity("°", "wind_dir wind_direction winddir wdir 风向", (-180, 361)),
    "CO2": Quantity("µmol mol⁻¹", "co2_ppm co2_concentration co2_conc co2浓度 二氧化碳浓度", (0, 1e6)),
    "P": Quantity(
        "mm",
        "precip precipitation prec prec_tot prcp 降水量 降雨量",
        (-1, 30000),
        regional=True,
    ),
    "SUNSHINE": Quantity(
        "h", "sunshine_hours sunshine_duration sun_hours ssd 日照时数", (-1, 24.5), regional=True
    ),
    "latitude": Quantity("°", "lat 纬度", (-90, 90)),
    "longitude": Quantity("°", "lon long lng 经度", (-180, 360)),
    "elevation": Quantity("m", "altitude elev alt 海拔", (-500, 9000)),
    "flow": Quantity(FLOW, keeps_others=True, assumed=False),
    "PET": Quantity("mm", keeps_others=True, assumed=False),
}
FLUXES = {"NEE", "LE", "H", "FCH4"}
COORDINATES = {"latitude", "longitude", "elevation"}

# What may follow a name, best first: FLUXNET's qualifiers, then those of loggers.
_POSITION = r"(_\d+_\d+_(\d+|a)|_\d{1,2})"
_MEASURED = [
    "",
    "_pi",
    "_vut_ref",
    "_cut_ref",
    "_(ustar_)?orig",
    f"(_pi)?{_POSITION}",
    r"(_cup|_vane)?(_[a-z]+\d+)?(_\d[\dx.]*)*_(avg|tot)|_[a-z]+\d+(_\d[\dx.]*){2}",
    "_ep",
    r"_\d+_?c?m",
]
_FILLED = rf"(_pi|_ustar)?_f(_mds)?{_POSITION}?"
_STEMS = {
    stem: (name, rank)
    for name, quantity in QUANTITIES.items()
    for rank, stem in enumerate([key(name), *quantity.aliases.split(), *quantity.if_stated.split()])
}
_NETWORK_STEMS = {"fc", *map(key, QUANTITIES)}


class Rank(NamedTuple):
    """How well a column's name stands for its variable. Ranks compare field by field, and lower is better."""

    last_resort: bool = False  # a gap-filled copy, or a name that usually means something else
    alias: int = 0
    qualifier: int = 0
    position: tuple[int, ...] = ()


class Identified(NamedTuple):
    variable: str
    rank: Rank


def canonical_name(name: str) -> str:
    """A variable's name as a user typed it, in its canonical case if it has one."""
    return next((known for known in QUANTITIES if known.casefold() == name.casefold()), name)


def identify(column: str, format: Format, unit: str = "") -> Identified | None:
    """The variable that a column's name suggests. The name is a known stem, the longest first, and a qualifier."""
    if name := look_up(format.names, column):
        return Identified(name, Rank())
    if format.only_names:
        return None
    whole = key(column)
    ends = [at for at in range(1, len(whole)) if whole[at] == "_"]
    for end in [len(whole), *reversed(ends)]:
        stem, qualifier = whole[:end], whole[end:]
        if stem not in _STEMS:
            continue
        name, alias = _STEMS[stem]
        quantity = QUANTITIES[name]
        if qualifier and not quantity.assumed:
            continue
        if stem in quantity.if_stated.split() and not is_convertible(unit, quantity.unit):
            return None
        position = tuple(map(int, re.findall(r"\d+", qualifier)))
        for order, pattern in enumerate(_MEASURED):
            if re.fullmatch(pattern, qualifier):
                return Identified(name, Rank(False, alias, order, position))
        # temp_F is in Fahrenheit: only the networks' own names take their mark of gap-filling.
        if re.fullmatch(_FILLED, qualifier) and (stem in _NETWORK_STEMS or format.name == "REddyProc"):
            return Identified(name, Rank(True, alias, int("mds" in qualifier), position))
    return None


@lru_cache(2**14)
def unfilled(column: str) -> str:
    """The key that a measured column and its gap-filled copy share."""
    return re.sub(r"_(pi|f|mds|orig|ustar)(?=_|$)", "", key(column))
