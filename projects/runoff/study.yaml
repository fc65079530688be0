# Daily runoff from the weather, in many catchments at once. See docs/runoff.md.
name: runoff
task: estimate
target: runoff
inputs: [P, TA, PET]
calendar: true
history: 1000
example: catchments
models: [lstm, ridge, boosting]
params:
  lstm: {hidden: 96, warm_up: 730, chunk: 270, batch_size: 2160, epochs: 40, patience: 40, dropout: 0.3}
repeats: 4
scores: [nse, kge, rmse, bias]
analyses: [courses]
