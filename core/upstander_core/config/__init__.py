"""Settings, and the environment of child processes."""
