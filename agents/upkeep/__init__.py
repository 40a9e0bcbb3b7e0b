"""What keeps a home fit to run for years: backups, pruning, and a watch on the disk."""
