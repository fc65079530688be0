width: {type: int, low: 8, high: 32, step: 8}
dropout: {type: float, low: 0.0, high: 0.3}
learning_rate: {type: float, low: 0.001, high: 0.03, log: true}
alpha: {type: float, low: 0.001, high: 0.3, log: true}
linear_path: {choices: [true, false]}
noise_weighting: {type: float, low: 0.0, high: 0.95}  # counts only with squared_error
