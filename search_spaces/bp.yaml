hidden: {type: int, low: 2, high: 64, log: true}
learning_rate: {type: float, low: 0.002, high: 0.1, log: true}
weight_decay: {type: float, low: 0.0001, high: 0.3, log: true}
