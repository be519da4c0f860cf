"""The low-level `Server`."""
