"""Sparse linear regression that says how wrong it can be."""

# Names load on first use, so that the command line starts without NumPy, Numba or scikit-learn.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
