"""The dimensions of Whisper-tiny and of the features taken from it."""

WIDTH, LAYER_COUNT, HEAD_COUNT, MEL_BIN_COUNT = 384, 4, 6, 80
# The mean and standard deviation over time of each layer's output and of the convolutional stem.
FEATURE_COUNT = 2 * (LAYER_COUNT + 1) * WIDTH
