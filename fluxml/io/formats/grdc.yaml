name: GRDC
title: GRDC-No
about:
  - 'GRDC-No\.:\s*(?P<site>\d+)'
  - 'Latitude \(DD\):\s*(?P<latitude>-?[\d.]+)'
  - 'Longitude \(DD\):\s*(?P<longitude>-?[\d.]+)'
  - 'Altitude \(m ASL\):\s*(?P<elevation>-?[\d.]+)'
  - 'Catchment area \(km.*\):\s*(?P<area>-?[\d.]+)'
ignore: hh:mm
names: {value|original|calculated: flow}
units: {value|original|calculated: m3/s}
continued: true
