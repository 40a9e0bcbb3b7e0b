"""The evidence console: pages that are rendered here, for people who signed in."""
