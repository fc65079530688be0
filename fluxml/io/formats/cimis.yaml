name: CIMIS
marks: [stn_id|station_number, stn_name|station_name, jul|cimis_region]
day_first: false
series: [stn_id|station_number]
ignore: jul
names:
  (avg_)?air_temp: TA
  max_air_temp: TMAX
  min_air_temp: TMIN
  (avg_)?rel_hum: RH
  max_rel_hum: RH_MAX
  min_rel_hum: RH_MIN
  (avg_)?sol_rad: SW_IN
  net_rad: NETRAD
  (avg_)?vap_pres: EA
  (avg_)?wind_speed: WS
  (avg_)?soil_temp: TS
  eto: PET
flags: [{flag: next, means: suspect, when: '^\s*[SIRM]\s*$'}]
wind_height: 2
