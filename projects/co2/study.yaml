# CO2 concentration from air temperature and humidity. See docs/co2.md.
name: co2
task: estimate
target: CO2
inputs: [TA, RH]
history: 1
example: sensor
data: {step: auto}
prepare:
  average: {step: 5min}
  gaussian_fill: {}
models: [ga_bp, bp, ridge, boosting]
featured: ga_bp
repeats: 5
scores: [r2, mae, rmse, mape, sd_observed, sd_predicted]
analyses: [evolution, hidden_size, effects, correlation, courses]

presets:
  paper:
    repeats: 10
    split: {by_share: true}
    params:
      bp: &published {scaling: range, epochs: 100, weight_decay: 0, averaging: false}
      ga_bp: {<<: *published, coding: binary, gene_limit: 3, fitness_rows: 960}
    analyses:
      groups: {count: 4, rows: 1200, test_share: 0.2, restarts: 7}
      evolution: {}
      hidden_size: {}
      correlation: {}
