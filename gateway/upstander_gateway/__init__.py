"""The gateway service, which serves the HTTP API and the web console."""
