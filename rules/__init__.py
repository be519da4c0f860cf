"""Everything we know about the SDK. `knowledge` hands it to the engine as one object."""
