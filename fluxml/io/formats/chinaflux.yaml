name: ChinaFLUX
rank: 31
marks: [年|co2通量, 'nee|co2通量|[潜显]热通量|冠层上方.*|近地面.*|净辐射']
units: {nee|co2通量: mg CO2 m-2 s-1}
daily_units: {nee|co2通量: gC m-2}
