"""The HTTP transport. Routes call operations and hold no rules of their own."""
