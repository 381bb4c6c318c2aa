"""Rules that choose delta."""
