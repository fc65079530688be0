hidden: {type: int, low: 10, high: 120, log: true}
activation: {choices: [sigmoid, sin, radbas]}
alpha: {type: float, low: 1.0e-8, high: 0.01, log: true}
superior: {type: int, low: 1, high: 5}
subgroup: {type: int, low: 6, high: 20}
spread: {type: float, low: 0.03, high: 0.5, log: true}
