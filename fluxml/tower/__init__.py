"""A flux tower's record: screening, gap-filling and budgets."""
