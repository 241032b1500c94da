"""One module per resource. Every `Route` defined in them is served."""
