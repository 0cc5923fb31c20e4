"""Programs that are sent to a host's Python. They read, and never write; the lock alone makes a file, in /run."""
