"""Type aliases for NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The dtype is uint8 in practice, but OpenCV's type stubs do not preserve it.
Image = NDArray[Any]
FloatArray = NDArray[np.floating[Any]]
