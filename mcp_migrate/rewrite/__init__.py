"""Turns edits into new text. Only `edits` and `code` are for rules."""
