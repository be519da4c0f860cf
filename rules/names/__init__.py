"""Modules and names that moved, were renamed or are gone."""
