"""Operations on pixels and boxes that several methods share."""

import numpy as np

# Touching fresh pages costs more than most kernels do. Once glibc has freed a block this large,
# it keeps and reuses smaller ones instead of returning them to the system (see mallopt(3)).
np.empty(31 << 20, np.uint8)
