"""The API key and the address guard for webhooks."""
