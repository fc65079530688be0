"""Models that forecast the next steps of many series. A leading underscore marks shared code."""
