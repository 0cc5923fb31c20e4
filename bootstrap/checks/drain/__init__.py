"""Drains, played through on a model of the cluster before any node is cordoned."""
