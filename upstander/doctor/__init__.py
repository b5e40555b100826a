"""`upstander doctor`: checks an installation, and reports each fault with its remedy."""
