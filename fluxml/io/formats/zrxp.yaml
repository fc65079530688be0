name: ZRXP
title: ZRXP|#REXCHANGE|#LAYOUT
columns: [timestamp, value, status, remark, more]
first_row: '\d{12,14} \S+.*'
table_start: '|*|'
table_end: '\n\d.*\n(?=#)'
about:
  - '\bSANR(?P<site>[^|;\n]+)'
  - '\bCNAME(?P<parameter>[^|;\n]+)'
  - '\bCUNIT(?P<unit>[^|;\n]+)'
  - '\bRINVAL(?P<missing>-?[\d.]+)'
ignore: status|remark|more
missing: {.*: [-777]}
names: {q|abfluss|durchfluss: flow, w|wasserstand: level, n|niederschlag: P}
