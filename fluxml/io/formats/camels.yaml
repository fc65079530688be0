# Its srad is a mean over daylight alone, so it keeps its own name.
name: CAMELS forcing
starts: [year, mnth, day, hr, dayl]
about: ['\A\s*(?P<latitude>-?[\d.]+)\s+(?P<elevation>-?[\d.]+)\s+[\d.]+']
site_in_name: '(\d{8})_'
names: {vp: EA}
---
name: CAMELS streamflow
columns: [station, year, month, day, flow, flow_cd]
first_row: '\d{8} (19|20)\d\d \d\d? \d\d? -?[\d.,]+ (A|A:e|A:<|M|P|P:e) ?'
units: {flow: ft3/s}
---
name: Caravan
marks: [total_precipitation_sum, streamflow|temperature_2m_mean]
only_names: true
names:
  total_precipitation_sum: P
  temperature_2m_mean: TA
  temperature_2m_max: TMAX
  temperature_2m_min: TMIN
  surface_pressure_mean: PA
  potential_evaporation_sum(_fao_penman_monteith)?: PET
  streamflow: runoff
units: {total_precipitation_sum|potential_evaporation_sum.*|streamflow: mm, temperature_2m_.*: degC, surface_pressure_.*: kPa}
