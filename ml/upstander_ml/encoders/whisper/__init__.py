"""The encoder of Whisper-tiny. Its decoder is never loaded, so no transcript can exist."""
