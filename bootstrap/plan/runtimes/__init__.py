"""The files that make a container runtime fit the cluster, as pure functions of the files that are there."""
