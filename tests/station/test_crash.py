import itertools
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from fluxml.station.accounts import add_station
from tests.station.feed import Gateway, at, on_both, serve_command
from tests.support import wait_until

SIZE, SENDERS = 200, 3


def numbers(batch):
    return range(batch * SIZE, (batch + 1) * SIZE)


def readings(batch):
    return [at(7 * i, CO2=i, TA=-i / 4) for i in numbers(batch)]


@on_both
def test_after_sigkill_and_a_resend_every_reading_is_there_once(database, engine):
    token, counter, acknowledged = add_station(engine, "roof"), itertools.count(), []

    def stream(gateway):
        """Send until the server is gone. Returns the batch whose fate is unknown."""
        for batch in counter:
            try:
                gateway.post(readings(batch))
            except httpx.TransportError:
                return batch
            acknowledged.append(batch)
        return None

    with ThreadPoolExecutor(SENDERS) as pool, serve_command("--db", database) as (process, client):
        senders = [pool.submit(stream, Gateway(client, "roof", token)) for _ in range(SENDERS)]
        wait_until(lambda: len(acknowledged) >= 10)
        os.kill(process.pid, signal.SIGKILL)
        unknown = [sender.result() for sender in senders]

    with serve_command("--db", database) as (_, client):
        roof = Gateway(client, "roof", token)
        survived = roof.download()
        assert {i for batch in acknowledged for i in numbers(batch)} <= set(survived["CO2"])
        assert set((survived["CO2"] // SIZE).value_counts()) == {SIZE} and survived["TA"].notna().all()

        for batch in unknown + acknowledged:
            roof.post(readings(batch))
        sent = np.arange(SIZE * len(unknown + acknowledged))
        assert roof.download()["CO2"].tolist() == sent.tolist()
        means = np.bincount(7 * sent // 300, sent) / np.bincount(7 * sent // 300)
        np.testing.assert_allclose(roof.download(step=300)["CO2"], means)
