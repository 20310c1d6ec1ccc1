"""Tests of the built binary and of what deploy/ ships, on the rig."""

import pytest

pytest.register_assert_rewrite("e2e.shipped", "e2e.story")
