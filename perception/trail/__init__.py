"""Which way a forest trail runs, from one forward image."""
