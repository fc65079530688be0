"""Which column is which variable, in what unit and with what flags."""
