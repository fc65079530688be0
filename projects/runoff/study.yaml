# Daily runoff from the weather, in many catchments at once. See docs/runoff.md.
name: runoff
task: estimate
target: runoff
inputs: [P, TA, PET]
calendar: true
history: 545
example: catchments
models: [lstm, ridge, boosting, blend]
featured: lstm
params:
  lstm: {hidden: 96, warm_up: 365, chunk: 180, batch_size: 1440, epochs: 20, learning_rate: 0.01, dropout: 0.2}
repeats: 4
scores: [nse, kge, rmse, bias]
analyses: [courses]
