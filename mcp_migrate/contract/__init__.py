"""What the rules and the engine say to each other."""
