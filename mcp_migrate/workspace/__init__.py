"""Which files there are, how they form projects, and what the user asked for."""
