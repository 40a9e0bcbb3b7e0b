"""Programs that run beside a repository's commands. They import only the standard library."""
