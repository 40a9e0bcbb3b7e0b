"""Between Matrix and the record: what is heard goes into the inbox, and the outbox is sent."""
