# Forecasts for all stations and variables of a river network. See docs/river.md.
name: river
task: forecast
target: all
example: river
calendar: true
forecast: {network: true}
prepare: {wide: true}
models: [b_cm_c3d, cm_c3d, persistence, trend, ridge, boosting]
featured: b_cm_c3d
repeats: 2
scores: [mae, rmse, nse, kge, skill, crps]
analyses: [leads, floods, lags]

presets:
  paper:
    models: [b_cm_c3d, cm_c3d, conv_lstm, conv_gru, persistence, trend, ridge, boosting]
    repeats: 10
    calendar: false
    scores: [r2, mae, max_error, min_error, error_at_max, error_at_min]
    params:
      cm_c3d: &published {linear_path: false, squared_error: true}
      conv_lstm: *published
      conv_gru: *published
      b_cm_c3d: {<<: *published, noise_weighting: 0}
