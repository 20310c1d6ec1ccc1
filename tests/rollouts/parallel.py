"""Runs a module's tests at the same time, each on a thread, since a test of a rollout does little but wait."""

import threading
from concurrent.futures import Future

import pytest

from rollouts.barriers import Barriers
from rollouts.env import RolloutEnv
from rollouts.pool import PoolUnderTest

Runs = dict[pytest.Item, Future[None]]


def start(request: pytest.FixtureRequest, env: RolloutEnv) -> Runs:
    """Starts each selected test of the module that takes a `pool`. It may take parameters too, but no other fixture."""
    functions = [item for item in request.session.items if isinstance(item, pytest.Function)]
    tests = [test for test in functions if test.module is request.module and "pool" in test.fixturenames]
    names = {test: f"pool{number:02}" for number, test in enumerate(tests, 1)}
    barriers = Barriers(*names.values())
    runs: Runs = {test: Future() for test in tests}
    for test, name in names.items():
        threading.Thread(target=_run, args=[test, PoolUnderTest(env, name, barriers), runs[test]], daemon=True).start()
    return runs


def _run(test: pytest.Function, pool: PoolUnderTest, outcome: Future[None]) -> None:
    try:
        with pool:
            test.obj(pool, **(test.callspec.params if hasattr(test, "callspec") else {}))
    except BaseException as failure:  # noqa: BLE001 - pytest raises it when the test's turn comes
        outcome.set_exception(failure)
    else:
        outcome.set_result(None)
