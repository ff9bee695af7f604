"""The Gabor detector keeps formation."""
