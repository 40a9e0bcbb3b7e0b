"""Many teams at once: their boards summed up, the links between cards, and the queue of work."""
