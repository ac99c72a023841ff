"""Inferring the storage classes of pointers that a front end left `Generic`."""
