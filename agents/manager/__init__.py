"""The manager as someone to talk to."""
