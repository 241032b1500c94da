"""The library and its rules. Nothing here knows about HTTP or git."""
