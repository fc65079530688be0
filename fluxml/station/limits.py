"""What the server refuses. The API's description and docs/station.md state these."""

from datetime import datetime, timedelta

BODY_BYTES = 4 * 2**20
BATCH_READINGS = 10_000
STATION_VARIABLES = 500
NAME_LENGTH = 100
LARGEST_VALUE = 1e30
EARLIEST = datetime(1800, 1, 1)
CLOCK_AHEAD = timedelta(days=1)
QUERY_VALUES = 2_000_000
CHART_ROWS = 25_000
MODEL_STEPS = 100_000
