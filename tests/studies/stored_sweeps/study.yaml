name: year
target: y
inputs: [a, b]
history: 1
repeats: 1
baselines: [ridge]
data: {files: [simulated_year.csv]}
