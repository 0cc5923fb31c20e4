"""One file that holds all that an air-gapped cluster needs."""
