"""Mechanisms that change a module, for passes to build on."""
