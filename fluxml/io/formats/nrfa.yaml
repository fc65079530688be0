name: NRFA
title: database\Wid\Wnrfa
columns: [date, value, flag]
first_row: '\d[\d/.-]{5,9}( \S+){0,2} ?'
about:
  - 'station\Wid\W(?P<site>\d+)'
  - 'dataType\Wparameter\W(?P<parameter>\w+)'
  - 'dataType\Wunits\W(?P<unit>[^\s,;]+)'
ignore: flag
names: {rainfall: rain}
