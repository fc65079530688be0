"""From a tower's raw record to filled fluxes and budgets."""
