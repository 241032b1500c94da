"""Three-way merges of a whole library, file by file and by meaning. Nothing here touches the disk."""
