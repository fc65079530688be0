name: ECA&D
marks: [souid|staid, date, 'q_[a-z]{2}']
series: [staid]
about: ['\(STAID: *(?P<site>\d+)\)']
ignore: souid
only_names: true
names: {tg: TA, tx: TMAX, tn: TMIN, rr: P, hu: RH, fg: WS, ss: SUNSHINE, qq: SW_IN, dd: WD}
units: {tg|tx|tn: 0.1 degC, rr: 0.1 mm, hu: '%', fg|fx: 0.1 m/s, ss: 0.1 h, qq: W/m2, pp: 0.1 hPa, sd: cm}
flags: [{flag: 'q_{0}', means: suspect, when: '[19]'}]
wind_height: 10
