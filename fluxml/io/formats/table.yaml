# A river file's rain keeps its name, beside flow and level.
name: table
rank: 98
marks: [flow|level|stage, rain]
names: {rain: rain}
about: ['(?im)^#\s*site:\s*(?P<site>[^\s,;]+)']
---
name: table
rank: 99
marks: [rain|rainfall]
names: {rain|rainfall: P}
about: ['(?im)^#\s*site:\s*(?P<site>[^\s,;]+)']
---
# Any table. Its flags and long tables hold for all formats, after their own.
name: table
rank: 100
about: ['(?im)^#\s*site:\s*(?P<site>[^\s,;]+)']
trace: {降水量|降雨量|.*累计降水量: [32700]}
long:
  parameter: ['parameter|param|variable|element|indicator(_name)?|指标']
  value: value|val|数值
flags:
  - {of: '(.*?)((?:_\d+_\d+_\w+)?)', flag: '{0}{1}_qc', means: filled}
  - {of: '(.*?)((?:_\d+_\d+_\w+)?)', flag: '{0}_qc{1}', means: filled}
  - {of: '(.*_f)', flag: '{0}qc', means: filled}
  - {of: '(le|h)_corr(_\d+)?', flag: '{0}_f_mds_qc', means: filled}
  - {of: '(?:gpp|reco)_[nd]t_(.*)', flag: 'nee_{0}_qc', means: filled}
  - {flag: '{0}_cd', means: estimated, when: e}
  - {of: '(.*?)((?:_\d+_\d+_\w+)?)', flag: '{0}_ssitc_test{1}', means: turbulence}
  - {flag: 'qc_{0}', means: turbulence}
  - {flag: 'qf_{0}', means: turbulence}
  - {of: et, flag: qc_le, means: turbulence}
  - {of: '(nee|fc|fco2|co2_flux|le|h|fch4|ch4_flux)', flag: '{0}_flag', means: turbulence, drop: true}
