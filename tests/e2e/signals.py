"""Freezes a process, as a paused virtual machine or a starved container is frozen."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from rig.common import Process, eventually


@contextmanager
def frozen(process: Process) -> Iterator[None]:
    process.child.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: psutil.Process(process.child.pid).status() == psutil.STATUS_STOPPED, "the process to stop")
        yield
    finally:
        process.child.send_signal(signal.SIGCONT)
