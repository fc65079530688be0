# Daily reference evapotranspiration from fewer instruments than FAO-56 needs. See docs/et0.md.
name: et0
task: estimate
target: ET0
input_sets:
  full: [TMAX, TMIN, SUNSHINE, WS, RH]
  sunshine: [TMAX, TMIN, SUNSHINE]
  wind: [TMAX, TMIN, WS]
  humidity: [TMAX, TMIN, RH]
  temperature: [TMAX, TMIN]
extra_inputs: [RA]
history: 1
pooling: plain
example: stations
prepare:
  weather: {wind_height: 2}
  et0: {}
models: [mea_elm, elm, hargreaves, ridge, boosting]
baselines: [hargreaves, ridge]
featured: mea_elm
variants:
  mea_elm: {activation: [sin, radbas, hardlim]}
params:
  mea_elm: {hidden: 50, activation: sin}
  elm: {hidden: 50, activation: sin, scaling: range}
repeats: 3
scores: [rmse, mre, nse, pearson_r2]
analyses:
  instruments:
    accuracies: [0.05, 0.3, 0.45, 0.6]
    names: {TMAX: thermometer, TMIN: thermometer, SUNSHINE: sun sensor, WS: anemometer, RH: hygrometer}
  ranking: {relative_from: 0.5}
  evolution: {}
  transfer: {leading: 2}
  trends: {}
  maps: {}

presets:
  paper:
    extra_inputs: []
    params:
      mea_elm: {superior: 5, temporary: 5, subgroup: 20, spread: 0.5, adapt: false, stop_early: true}
    analyses:
      evolution: {leading: all}
      transfer: {leading: all}
