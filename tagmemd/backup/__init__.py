"""History, backups and sync: the only code that touches git."""
