name: PCSE weather
marks: [day, irrad, tmin, tmax, vap]
time: {date: day}
about: ['Latitude\s*=\s*(?P<latitude>-?[\d.]+)', 'Longitude\s*=\s*(?P<longitude>-?[\d.]+)', 'Elevation\s*=\s*(?P<elevation>-?[\d.]+)']
names: {irrad: SW_IN, vap: EA, rain: P}
units: {irrad: kJ m-2 d-1, tmin|tmax: degC, vap: kPa, wind: m/s, rain: mm}
wind_height: 2
