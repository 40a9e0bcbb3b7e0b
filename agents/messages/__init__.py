"""What the team has to say, as typed values. Wording and delivery are the bot's."""
