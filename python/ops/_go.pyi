# This stands in for the module that gotile export writes, so that mypy can check the others before then.
from collections.abc import Callable

def __getattr__(name: str) -> Callable[..., None]: ...
