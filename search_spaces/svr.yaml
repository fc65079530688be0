C: {type: float, low: 0.1, high: 30, log: true}
epsilon: {type: float, low: 0.01, high: 0.5, log: true}
gamma: {type: float, low: 0.005, high: 2, log: true}
