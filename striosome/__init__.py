"""Brian2 circuits that learn and plan hierarchically, each beside a tabular reference."""

from pathlib import Path

import lazy_loader

__version__ = "0.1.0"

# In a checkout, models/, circuits/ and tabular/ lie beside this folder. Finding them there
# means that edits count even when another copy of the package is installed.
if not (Path(__file__).parent / "models").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
