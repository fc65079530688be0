alpha: {type: float, low: 0.0001, high: 3.0, log: true}
