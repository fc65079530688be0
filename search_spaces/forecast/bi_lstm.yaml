hidden: {type: int, low: 8, high: 128, log: true}
learning_rate: {type: float, low: 0.0005, high: 0.02, log: true}
weight_decay: {type: float, low: 0.001, high: 1.0, log: true}
alpha: {type: float, low: 0.001, high: 0.3, log: true}
squared_error: {choices: [true, false]}
dropout: {type: float, low: 0.0, high: 0.5}
