name: USGS rdb
marks: [agency_cd, site_no, datetime]
table_start: "agency_cd\t"
table_end: '\nUSGS\t.*\n(?=#|agency_cd\t)'
units_row: false
names: {'(\d+|x)_00060(_00003)?': flow, '(\d+|x)_00065(_00003)?': level, '(\d+|x)_00045(_00006)?': rain}
units: {'.*_00060(_\d+)?': ft3/s, '.*_00065(_\d+)?': ft, '.*_00045(_\d+)?': in}
continued: true
---
name: USGS dataRetrieval
marks: [agency_cd, site_no, date]
names: {'x_00060(_00003)?|flow': flow, 'x_00065(_00003)?|gh': level, 'x_00045(_00006)?|precip': rain}
units: {'x_00060(_\d+)?|flow': ft3/s, 'x_00065(_\d+)?|gh': ft, 'x_00045(_\d+)?|precip': in}
continued: true
---
name: USGS Water Data
marks: [monitoring_location_id, parameter_code, time, value]
series: [monitoring_location_id]
long: {parameter: [parameter_code, statistic_id], value: value, unit: unit_of_measure}
ignore: id|.*_?id(?<!location_id)(?<!statistic_id)|last_modified|geometry|approval.*
names: {'0*60(_0*(3|11))?': flow, '0*65(_0*(3|11))?': level, '0*45(_0*6)?': rain}
flags: [{flag: qualifier, means: estimated, when: '(?i)estimated'}]
