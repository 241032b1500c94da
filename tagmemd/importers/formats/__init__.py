"""One reader for each format. A reader knows nothing of what the library already holds."""
