"""The alerts service: delivers the webhook events and notifications in the outbox."""
