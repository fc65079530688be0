# Net ecosystem exchange of CO2 at a flux tower. See docs/nee.md.
name: nee
task: estimate
target: NEE
inputs: {select: 8}
calendar: true
example: tower
models: [tcn, lstm, ann, svr, elm, ridge, forest, boosting, blend]
featured: tcn
repeats: 3
analyses: [effects, responses, importance, courses]

presets:
  paper:
    inputs: {select: 5}
    calendar: false
    repeats: 10
    analyses: {correlation: {}}
    params:
      tcn:
        <<: &published {scaling: range, schedule: constant, weight_decay: 0, patience: 120, averaging: false}
        blocks: 6
        channels: 64
        kernel: 2
        dropout: 0.3
        learning_rate: 0.001
        batch_size: 512
        epochs: 10
        gap_flags: false
      lstm:
        <<: *published
        window: 10
        hidden: 40
        learning_rate: 0.0001
        batch_size: 256
        epochs: 120
        chunk: 1
        gap_flags: false
      ann: {<<: *published, hidden: 80, learning_rate: 0.001}
      svr: {scaling: range, C: 1}
      elm: {scaling: range, hidden: 100, activation: sigmoid}
