alpha: {type: float, low: 0.001, high: 10000, log: true}
