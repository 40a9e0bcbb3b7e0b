"""Asking people, and deciding what their answers amount to."""
