"""What an agent is set to do: a task and its tables, replays, and trips."""

import lazy_loader

# Names load when they are first used, so that `--help` can read the settings alone.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
