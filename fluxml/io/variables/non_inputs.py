"""Which variables make no inputs: flags and diagnostics, and those that give a target away."""

import re

from fluxml.data.names import key
from fluxml.data.table import Table
from fluxml.io.format import plain
from fluxml.io.variables.vocabulary import QUANTITIES, identify

UNITS = {name: quantity.unit for name, quantity in QUANTITIES.items() if quantity.assumed}

# These match column keys (see `names.key`).
_AUXILIARY = re.compile(
    "|".join(
        [
            r"(.*_)?(qc|fqc|qf|flags?|test|diag\w*|status|code|cd|agc|rssi|era|f|fall|fsd|fnum|fmeth|fwin)(_.*)?",
            r".*_(\w*unc|uncleaned|method|(randunc|sr)_n|other|se|sd|std|samples|records|wvc_\d+|raw(_.*)?|thres|jsb)",
            r"record|recnbr|id|index|column_\d+|unnamed:_\d+|d?ntp(_.*)?|bv_.*|batt\w*|ptemp\w*|t_idl_.*|ebc_cf_.*",
            r".*_attributes|q_[a-z]{2}|wind_height",
            r"year|month|day|doy|dtime|hour|minute|second|年|月|日|时|分|秒|序号|night|daytime|.*质量?控制?.*",
            # EddyPro's corrections, tests and footprint
            r"(un|rand_err)_.*|.*_(scf|hf|sf|spikes|time_?lag|var|cov|v_adv|strg|unrot|rot)|yaw|pitch|roll|model",
            r"x_(peak|offset|\d+%)|fetch_.*|data_size_.*|cooler_.*|.*signal_strength.*",
        ]
    )
)
_STABILITY = r"zl|mo_length|l|z_d_/l|t\*"
# Columns computed from one another. A member may have a prefix or a qualifier.
_FAMILIES = [
    r"nee|nep|fc|fco2|sc|gpp|gep|gee|reco|re|er|co2_(flux|strg|v_adv|scf)|w/co2_cov|co2通量|.*生态系统.*",
    r"le|sle|et|fh2o|h2o_(flux|strg|v_adv|scf)|w/h2o_cov|latent_heat|evapotranspiration|潜热通量|蒸散.*",
    r"h|hs|sh|w/ts_cov|sensible_heat|[显感]热通量",
    r"fch4|sch4|ch4_(flux|strg|v_adv|scf)|w/ch4_cov",
    r"fn2o|sn2o|n2o_(flux|strg|v_adv|scf)|w/n2o_cov",
    r"ustar|u\*|tau",
    r"co2(?!_(flux|strg|v_adv|scf))",
    r"rh|vpd|ea|e|tdew|specific_humidity|water_vapor_density|h2o(?!_(flux|strg|v_adv|scf))|.*(空气湿度|水汽压)",
    r"ta|t_sonic(?!_sigma)|sonic_temperature|air_t|.*空气温度",
]
# What is computed from a family without standing for it.
_PRODUCTS = {
    "le": r"bowen_ratio|ebc_cf",
    "h": rf"bowen_ratio|ebc_cf|{_STABILITY}",
    "ustar": _STABILITY,
    "ta": r"es|air_(density|molar_volume)",
}
_COPY = r"(_(pi|f|mds|orig|qc|fqc|flag|cd|filled|raw|corr|other|\d+))*"


def canonical(column: str) -> str:
    """The variable that a column of this name would be on its own."""
    known = identify(column, plain())
    return known.variable if known else column


def is_auxiliary(column: str) -> bool:
    return bool(_AUXILIARY.fullmatch(key(column)))


def relatives(table: Table, target: str) -> set[str]:
    """The variables that would give the target away: its copies, its sources and what is computed from it."""

    def keys(name: str) -> set[str]:
        return {key(name), key(table.variables[name].column)} if name in table.variables else {key(name)}

    def members(stems: str) -> str:
        return rf"((un|qc|qf|rand_err)_)?({stems})(_.*)?"

    patterns = [re.escape(own) + _COPY for own in keys(target)]
    if target in QUANTITIES and QUANTITIES[target].assumed:
        patterns.append(members(re.escape(key(target))))
        patterns += [re.escape(alias) + _COPY for alias in QUANTITIES[target].aliases.split()]
    for family in _FAMILIES:
        if any(re.fullmatch(members(family), own) for own in keys(target)):
            patterns.append(members(family))
            first_member = family.partition("|")[0]
            if first_member in _PRODUCTS:
                patterns.append(members(_PRODUCTS[first_member]))
    pattern = re.compile("|".join(patterns))
    return {
        name
        for name, variable in table.variables.items()
        if any(map(pattern.fullmatch, keys(name))) or target in variable.derived_from
    }
