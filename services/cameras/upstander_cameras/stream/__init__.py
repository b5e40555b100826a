"""The code that runs in the decoder process of one camera."""
