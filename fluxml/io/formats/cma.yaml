# The national daily set, in tenths.
name: CMA tenths
marks: [区站号|台站号|站号, 年, 月, 日, .*气温, .*(风速|日照时数|降水量|气压)]
whole_numbers: .*(气温|风速|日照时数|降水量|气压)
series: [区站号|台站号|站号]
names: {日最高气温: TMAX, 日最低气温: TMIN, '20_20时(累计)?降水量': P, 平均本站气压: PA, 平均水汽压: EA, 最小相对湿度: RH_MIN}
units: {.*气温: 0.1 degC, .*风速: 0.1 m/s, 日照时数: 0.1 h, .*降水量: 0.1 mm, '.*[气汽]压': 0.1 hPa}
missing: {.*: [32766, 32744, 999999]}
trace: {.*降水量: [32700]}
prefixes: {.*降水量: [30000, 31000, 32000]}
ignore: 纬度|经度|观测场[拔海][海拔]高度  # in degrees and minutes, and with prefixes of their own
wind_height: 10
---
name: CMA
rank: 1
marks: [区站号|台站号|站号, 年, 月, 日, .*气温|.*降水量]
series: [区站号|台站号|站号]
names: {日最高气温: TMAX, 日最低气温: TMIN, '20_20时(累计)?降水量': P, 平均本站气压: PA, 平均水汽压: EA, 最小相对湿度: RH_MIN}
missing: {.*: [32766, 32744, 999999]}
trace: {.*降水量: [32700, 999990]}
wind_height: 10
