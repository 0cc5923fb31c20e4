"""A file a topic. Each check is a pure function of a `Change`, and says one thing."""
