name: NOAA GSOD
marks: [station, date, temp, dewp|wdsp|frshtt]
only_names: true
names: {temp: TA, max: TMAX, min: TMIN, prcp: P, wdsp: WS, latitude: latitude, longitude: longitude, elevation: elevation}
units: {temp|max|min|dewp: degF, prcp|sndp: in, wdsp|mxspd|gust: knots, slp: hPa}
missing: {temp|max|min|dewp|slp: [9999.9], wdsp|mxspd|gust|visib|sndp|stp: [999.9], prcp: [99.99]}
flags: [{of: (prcp), flag: '{0}_attributes', means: suspect, when: '[HI]'}]  # no report, written as 0
wind_height: 10
---
# The archive's files, and its service without a choice of units.
name: NOAA GHCN-Daily
starts: [station, date]
marks: [(prcp|tmax|tmin)_attributes]
whole_numbers: prcp|tmax|tmin|tavg
names: {awnd: WS}
units: {tmax|tmin|tavg|tobs: 0.1 degC, prcp: 0.1 mm, awnd: 0.1 m/s}
flags: [{flag: '{0}_attributes', means: suspect, when: '^[^,]*,[A-Z]'}]
wind_height: 10
---
# Climate Data Online writes whole degrees in standard units, and tenths of a degree in metric ones.
name: NOAA CDO standard
starts: [station, name]
marks: [date, tmax|tmin, prcp|.*_attributes]
whole_numbers: tmax|tmin|tavg|tobs
names: {awnd: WS}
units: {tmax|tmin|tavg|tobs: degF, prcp|snow|snwd: in, awnd: mph}
flags: [{flag: '{0}_attributes', means: suspect, when: '^[^,]*,[A-Z]'}]
wind_height: 10
