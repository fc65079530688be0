leaves: {type: int, low: 32, high: 1024, log: true}
min_leaf_rows: {type: int, low: 2, high: 50, log: true}
input_share: {type: float, low: 0.15, high: 1.0}
