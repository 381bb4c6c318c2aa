"""Plain least squares on a block of columns."""

import numpy as np

from rootlasso._arrays import Floats, Matrix

_LARGEST_DENSE = 1 << 18  # numbers; a larger sparse block is solved by iteration


def least_squares(block: Matrix, y: Floats) -> Floats:
    """The shortest coefficients that minimise the residual."""
    if not isinstance(block, np.ndarray) and block.shape[0] * block.shape[1] <= _LARGEST_DENSE:
        block = block[np.arange(len(y))]
    if isinstance(block, np.ndarray):
        if block.shape[1] == 1:
            return y @ block / (float(block[:, 0] @ block[:, 0]) or 1.0)
        return np.asarray(np.linalg.lstsq(block, y, rcond=1e-13)[0], dtype=np.float64)
    from scipy.sparse.linalg import LinearOperator, lsmr

    operator = LinearOperator(block.shape, block.__matmul__, block.T.__matmul__, dtype=np.float64)
    return lsmr(operator, y, atol=1e-16, btol=1e-16, conlim=1e13, maxiter=20 * min(block.shape) + 100)[0]
