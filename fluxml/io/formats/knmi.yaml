name: KNMI hourly
marks: [stn, yyyymmdd, 'hh?']
time: {date: yyyymmdd, hour: 'hh?'}
stamps_end: true
utc_offset: 0
series: [stn]
about: ['(?m)^#\s*(?P<site>\d{3}):?\s+(?P<longitude>-?\d+\.\d+)\s+(?P<latitude>-?\d+\.\d+)\s+(?P<elevation>-?\d+\.\d+)']
only_names: true
names: {t: TA, u: RH, fh: WS, rh: P, sq: SUNSHINE, q: SW_IN}
units: {t|td|t10n: 0.1 degC, u: '%', 'f[hfx]': 0.1 m/s, rh: 0.1 mm, sq|dr: 0.1 h, q: J/cm2, p: 0.1 hPa}
trace: {rh|sq: [-1]}
wind_height: 10
---
name: KNMI daily
rank: 1
marks: [stn, yyyymmdd]
series: [stn]
about: ['(?m)^#\s*(?P<site>\d{3}):?\s+(?P<longitude>-?\d+\.\d+)\s+(?P<latitude>-?\d+\.\d+)\s+(?P<elevation>-?\d+\.\d+)']
only_names: true
names: {tg: TA, tx: TMAX, tn: TMIN, ug: RH, ux: RH_MAX, un: RH_MIN, fg: WS, rh|rd: P, sq: SUNSHINE, q: SW_IN, ev24: PET}
units:
  tg|tx|tn|t10n: 0.1 degC
  u[gxn]: '%'
  fg|fhvec|fhx|fhn|fxx: 0.1 m/s
  rh|rd|rhx|ev24: 0.1 mm
  sq|dr: 0.1 h
  q: J/cm2
  p[gxn]: 0.1 hPa
trace: {rh|rhx|sq: [-1]}
wind_height: 10
