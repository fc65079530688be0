hidden: {type: int, low: 2, high: 32, log: true}
learning_rate: {type: float, low: 0.002, high: 0.1, log: true}
gene_limit: {type: float, low: 0.3, high: 3.0, log: true}
inner_epochs: {choices: [0, 5, 20]}
population: {type: int, low: 10, high: 80, log: true}
coding: {choices: [real, binary]}
crossover: {type: float, low: 0.2, high: 0.9}
mutation: {type: float, low: 0.005, high: 0.3, log: true}
