name: EasyFlux
marks: [timestamp, record, fc_mass|fc_molar|fc_qc|le_qc|fc_ssitc_test]
about: ['(?m)^TOA5\t(?P<site>[^\t]+)']
stamps_end: true
units: {fc_mass: mg m-2 s-1, fc|fc_molar: umol m-2 s-1}
flags:
  - {of: '(fc|le|h|tau|fch4)(?:_mass|_molar)?', flag: '{0}_qc', means: turbulence, classes: 9, drop: true}
  - {of: '(fc|le|h|tau|fch4)', flag: '{0}_ssitc_test', means: turbulence, drop: true}
---
name: TOA5
rank: 10
marks: [timestamp]
title: '(?m)^TOA5\t'
about: ['(?m)^TOA5\t(?P<site>[^\t]+)']
stamps_end: true
---
name: TOA5
rank: 11
marks: [timestamp, record]
stamps_end: true
