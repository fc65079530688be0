# Next year's yield or output, for several crops and regions. See docs/yield.md.
name: yield
task: forecast
target: yield
example: province
horizon: 1
forecast: {ratios: true, fill: noise, outliers: 1.5}
split: {validation_share: 0.1, test_share: 0.1}
models: [lstm, stacked_lstm, bi_lstm, bp, persistence, mean, trend, ridge, boosting]
featured: lstm
objective: mape
analyses: [leads, phases]
scores: [mape, mae, rmse, pearson_r, skill]

presets:
  paper:
    repeats: 10
    params:
      bp: &published {linear_path: false, epochs: 100, learning_rate: 0.001}
      lstm: {<<: *published, hidden: 100, dropout: 0.2}
      stacked_lstm: {<<: *published, hidden: 100, dropout: 0.2}
      bi_lstm: {<<: *published, hidden: 100, dropout: 0.2}
