"""Workgroups with more invocations than the device has."""
