"""tagmemd beside its peers, on the same text and through the same client."""
