learning_rate: {type: float, low: 0.01, high: 0.2, log: true}
leaves: {type: int, low: 4, high: 128, log: true}
min_leaf_rows: {type: int, low: 5, high: 200, log: true}
input_share: {type: float, low: 0.2, high: 1.0}
