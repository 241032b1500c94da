"""The Model Context Protocol, with a handshake (to 2025-11-25) and without one (from 2026-07-28).

The `mcp` SDK would add 35 MB and half a second to the daemon for these few methods, so only the tests use it.
"""
