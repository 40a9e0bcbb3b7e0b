"""Each command, declared once."""
