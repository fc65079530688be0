"""From a table to predictions: preparation steps, tasks, trials and the saved predictor."""
