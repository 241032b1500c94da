"""The same library on every machine, through a git remote. `service.Sync` is the way in."""
