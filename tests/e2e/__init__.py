"""Tests of the built binary and of what deploy/ ships, on the rig."""
