name: AmeriFlux BASE
rank: 20
marks: [timestamp_(start|end)]
title: '(?im)^#\s*site:\s*[^\s,;]+'
about: ['(?im)^#\s*site:\s*(?P<site>[^\s,;]+)']
networked: true
---
name: ICOS
rank: 21
marks: ['timestamp(_start|_end)?', .*_(uncleaned|data_flag)]
networked: true
flags: [{flag: '{0}_qc', means: measured share}]
---
name: FLUXNET2015
rank: 22
marks: ['timestamp(_start|_end)?', '.*_([vc]ut_ref|f_mds|f_qc|era)']
daily_units: {nee_.*: gC m-2 d-1}
networked: true
flags:
  - {flag: '{0}_qc', means: measured share}
  - {of: '(le|h)_corr(_\d+)?', flag: '{0}_f_mds_qc', means: measured share}
  - {of: '(?:gpp|reco)_[nd]t_(.*)', flag: 'nee_{0}_qc', means: measured share}
---
name: FLUXNET
rank: 23
marks: [timestamp_(start|end)|isodate]
networked: true
