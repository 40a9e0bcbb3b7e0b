"""The bots' accounts on a homeserver: hearing, sending, rooms and keys."""
