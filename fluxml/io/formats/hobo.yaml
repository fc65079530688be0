name: HOBO
marks: ['date_time,_gmt.*']
time: {stamp: 'date_time,_gmt.*'}
about: ['Plot Title: *(?P<site>[^\t\n"]+)', 'Date Time, GMT(?P<utc_offset>[-+]\d\d:\d\d)']
ignore: column_1|(coupler|host|stopped|end_of_file|button).*
