"""Makes tests that share one Karpenter wait for each other where their pools would interfere.

To replace a node, Karpenter launches for the unscheduled pods of every pool, and waits for all those launches. If its
provisioner sees the same pods at that moment, they get two nodes each.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Barriers:
    def __init__(self, *pools: str) -> None:
        self._filled = {pool: threading.Event() for pool in pools}
        self._at_rest = {pool: threading.Event() for pool in pools}
        self._alone = threading.Lock()

    def wait_until_all_are_filled(self, pool: str) -> None:
        _arrive_and_wait(self._filled, pool)

    @contextmanager
    def alone(self, pool: str) -> Iterator[None]:
        """No other pool replaces a node meanwhile. Once a test has used this, it may replace nodes only inside it."""
        _arrive_and_wait(self._at_rest, pool)
        with self._alone:
            yield

    def leave(self, pool: str) -> None:
        self._filled[pool].set()
        self._at_rest[pool].set()


def _arrive_and_wait(arrivals: dict[str, threading.Event], pool: str) -> None:
    arrivals[pool].set()
    for arrival in arrivals.values():
        arrival.wait()
