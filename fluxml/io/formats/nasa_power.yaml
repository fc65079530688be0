name: NASA POWER
title: NASA/POWER
about:
  - '(?i)latitude\s+(?P<latitude>-?[\d.]+)\s+longitude\s+(?P<longitude>-?[\d.]+)'
  - '(?i)elevation.* = (?P<elevation>-?[\d.]+) meters'
legend: '(?m)^(?P<name>[A-Z][A-Z0-9_]+)\s.*\((?P<unit>[^()]*)\)\s*$'
long: {parameter: [parameter], value: value}
names: {t2m: TA, t2m_max: TMAX, t2m_min: TMIN, rh2m: RH, ws(2|10)m: WS, ps: PA, 'prectot(corr)?': P, allsky_sfc_sw_dwn: SW_IN}
units: {t2m.*: degC, rh2m: '%', ws\d+m: m/s, ps: kPa, 'prectot(corr)?': mm/day}
