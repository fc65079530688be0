name: REddyProc
rank: 30
marks: [year, doy, hour, 'rg(_f)?|tair(_f)?', 'rg(_f)?|ustar']
units: {nee.*: umol m-2 s-1}
stamps_end: true
