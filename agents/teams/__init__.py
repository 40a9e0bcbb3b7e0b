"""A team's life: spin-up, settings, people and teardown."""
