"""Notices that files changed, and keeps the block in each MEMORY.md whole."""
