"""Selection of the regions and audio windows to classify. It runs in the decoder process."""
