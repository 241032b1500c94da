"""One reader per foreign format, and the plan that brings their rows in."""
