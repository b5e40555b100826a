"""The recordings service: incident clips, upload previews and retention."""
