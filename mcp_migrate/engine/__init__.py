"""Running the rules, weighing what they find, and writing the fixes."""
