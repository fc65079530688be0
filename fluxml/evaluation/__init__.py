"""From a table and a study to result tables and a predictor. Nothing here writes a file or knows MLflow."""
