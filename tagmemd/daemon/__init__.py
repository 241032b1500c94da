"""Builds the parts, starts them, serves, and stops them."""
