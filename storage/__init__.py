"""What is remembered: migrations, records and all SQL."""
