"""The tables of a station store. A change here needs a new file in migrations/versions.

A time is a count of microseconds since 1970 on its station's clock. A *block* is five minutes,
numbered likewise. Each block's sums are kept beside its readings, so that the cost of a chart does
not grow with the rate of the sensors.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, MetaData, Table, Text

SECOND = 1_000_000
BLOCK_SECONDS = 300
BLOCK = BLOCK_SECONDS * SECOND
SUMS = ["count", "total", "sines", "cosines"]

metadata = MetaData()

stations = Table(
    "stations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("utc_offset", Double, nullable=False),  # hours
    Column("simulated", Boolean, nullable=False),
    Column("last_heard", BigInteger),  # on the server's clock, in UTC
)

readers = Table(
    "readers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("token_hash", Text, nullable=False, unique=True),
)

# One variable of one station.
channels = Table(
    "channels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("station_id", Integer, ForeignKey("stations.id"), nullable=False, index=True),
    Column("variable", Text, nullable=False),
)

readings = Table(
    "readings",
    metadata,
    Column("channel_id", Integer, primary_key=True),
    Column("block", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("value", Double, nullable=False),
    sqlite_with_rowid=False,
)

# `sines` and `cosines` take the values as degrees. Whether they are is decided when they are read.
blocks = Table(
    "blocks",
    metadata,
    Column("channel_id", Integer, primary_key=True),
    Column("block", Integer, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("total", Double, nullable=False),
    Column("sines", Double, nullable=False),
    Column("cosines", Double, nullable=False),
    sqlite_with_rowid=False,
)
