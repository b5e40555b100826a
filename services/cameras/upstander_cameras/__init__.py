"""The cameras service: reads live streams, queues windows with motion and records incidents."""
