"""Where a table comes from: files, a data frame, a station store or a simulated example."""
