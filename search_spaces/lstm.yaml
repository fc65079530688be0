hidden: {type: int, low: 16, high: 128, log: true}
window: {type: int, low: 8, high: 96, log: true}
learning_rate: {type: float, low: 0.001, high: 0.03, log: true}
weight_decay: {type: float, low: 0.0001, high: 0.3, log: true}
batch_size: {choices: [256, 512, 1024]}
