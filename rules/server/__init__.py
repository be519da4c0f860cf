"""The high-level server and its `Context`."""
