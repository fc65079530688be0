hidden: {type: int, low: 8, high: 256, log: true}
learning_rate: {type: float, low: 0.0005, high: 0.05, log: true}
weight_decay: {type: float, low: 0.0001, high: 0.3, log: true}
schedule: {choices: [one_cycle, constant]}
patience: {type: int, low: 3, high: 15, when: {schedule: [constant]}}
