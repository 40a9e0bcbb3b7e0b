"""The demo: a real installation, with the terminal as its owner's client."""
