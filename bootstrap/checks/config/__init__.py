"""Checks that need only the config file. `whole` runs them all."""
