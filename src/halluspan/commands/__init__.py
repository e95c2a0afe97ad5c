"""The commands that need only the core."""
