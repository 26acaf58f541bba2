"""Find and recognise objects in pictures and video on an ordinary CPU."""

import lazy_loader

from eyespot import _kinds, methods

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and imported on first use to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_kinds.MODULES.update(methods.modules_by_kind())
