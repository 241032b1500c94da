"""Takes a secret, or an entry's text, out of everything that this machine keeps. See `service.Purge`."""
