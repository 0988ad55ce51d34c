"""A PyTorch Lightning framework for research on procedures in video.

The public names are listed in `__init__.pyi`. Each is imported on first use, since torch takes seconds.
"""

import lazy_loader

from lightning_gsir.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
