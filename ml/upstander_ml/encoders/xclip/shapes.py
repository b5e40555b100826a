"""The dimensions of a view (the network's input) and of its embedding."""

# X-CLIP was trained on 8 frames. With 4 the detector is as accurate, in half the time.
FRAMES_PER_VIEW = 4
VIEW_SIZE = 224
VIEW_SHAPE = (FRAMES_PER_VIEW, VIEW_SIZE, VIEW_SIZE, 3)
PATCH_SIZE = 32
GRID_SIZE = VIEW_SIZE // PATCH_SIZE
EMBEDDING_WIDTH = 512
