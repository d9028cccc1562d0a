"""Type names for the arrays that pass between layers."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# NumPy's own annotations give Any for much arithmetic, and differ from release to release.
Array: TypeAlias = NDArray[Any] | Any
