hidden: {type: int, low: 10, high: 500, log: true}
activation: {choices: [sigmoid, sin]}
alpha: {type: float, low: 1.0e-8, high: 0.1, log: true}
