leaves: {type: int, low: 4, high: 63, log: true}
learning_rate: {type: float, low: 0.02, high: 0.3, log: true}
input_share: {type: float, low: 0.2, high: 1.0}
