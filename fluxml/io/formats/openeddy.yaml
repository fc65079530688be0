name: openeddy
marks: [timestamp, qc_.*_(ssitc|forgf)]
flags:
  - {flag: 'qc_{0}_forgf', means: turbulence, classes: 3, drop: true}
  - {flag: 'qc_{0}_ssitc', means: turbulence, classes: 3, drop: true}
