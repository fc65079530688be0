blocks: {type: int, low: 3, high: 7}
channels: {type: int, low: 16, high: 96, step: 16}
kernel: {type: int, low: 2, high: 3}
dropout: {type: float, low: 0.0, high: 0.3}
learning_rate: {type: float, low: 0.0005, high: 0.02, log: true}
weight_decay: {type: float, low: 0.0001, high: 0.3, log: true}
batch_size: {choices: [256, 512, 1024]}
