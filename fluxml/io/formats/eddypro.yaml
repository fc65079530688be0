name: EddyPro
marks: [date, time, qc_(co2_flux|h|le), filename|file_records|used_records]
names: {e: EA, co2_mole_fraction: CO2}
units: {air_temperature: K, air_pressure|vpd|e: Pa, co2_flux|ch4_flux: umol m-2 s-1, h|le: W m-2, wind_speed: m s-1}
stamps_end: true
flags:
  - {flag: 'qc_{0}', means: turbulence, drop: true}
  - {of: et, flag: qc_le, means: turbulence, drop: true}
---
name: EddyPro FLUXNET
marks: [timestamp_start, filename_hf|doy_start]
networked: true
flags: [{flag: '{0}_ssitc_test', means: turbulence, drop: true}]
---
name: EddyPro biomet
starts: [date, time, doy]
marks: ['.*_\d+_\d+_\d+']
names: {'p_rain_\d+_\d+_\d+': P}
stamps_end: true
---
# The row of units says which part of the time each of these columns holds.
name: EddyPro biomet input
marks: [timestamp_1]
names: {'p_rain_\d+_\d+_\d+': P}
stamps_end: true
