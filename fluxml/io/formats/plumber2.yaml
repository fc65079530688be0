name: PLUMBER2
marks: [time, qle|qh|swdown]
names: {qle: LE, qh: H, qg: G, psurf: PA, co2air: CO2}
