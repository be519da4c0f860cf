"""Files as text: decoding, parsing, positions and differences."""
