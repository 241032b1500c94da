"""What a model sees: the tools, the guide and the injected context."""
