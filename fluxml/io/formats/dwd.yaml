name: DWD metadata
rank: -1
marks: [stations_id, von_datum]
no_data: true
---
name: DWD daily
marks: [stations_id, mess_datum, 'tmk|rsk?|fm|txk|fg_strahl']
time: {date: mess_datum}
series: [stations_id]
ignore: eor|qn(_\d+)?
only_names: true
names: {tmk: TA, txk: TMAX, tnk: TMIN, upm: RH, vpm: EA, pm: PA, fm: WS, 'rsk?': P, sdk|sd_strahl: SUNSHINE, fg_strahl: SW_IN}
units: {tmk|txk|tnk|tgk: degC, upm: '%', vpm|pm: hPa, fm|fx: m/s, 'rsk?': mm, sdk|sd_strahl: h, .*_strahl: J/cm2}
wind_height: 10
---
name: DWD hourly
rank: 1
marks: [stations_id, mess_datum]
time: {stamp: mess_datum}
stamps_end: true
utc_offset: 0
series: [stations_id]
ignore: eor|qn(_\d+)?
only_names: true
names: {tt_(tu|10): TA, rf_(tu|10): RH, p0|pp_10: PA, f|ff_10: WS, d|dd_10: WD, r1|rws_10: P, sd_(so|10): SUNSHINE, gs_10: SW_IN}
units: {tt_.*: degC, rf_.*: '%', 'p0?|pp_10': hPa, f|ff_10: m/s, r1|rws_10: mm, sd_so: min, sd_10: h, gs_10: J/cm2}
wind_height: 10
