"""The trainer and the torch parts that networks share."""
