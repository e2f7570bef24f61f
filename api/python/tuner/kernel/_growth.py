"""How far indices may be spread at a larger shape: with the dimensions that they appear to range over."""

from collections.abc import Mapping
from typing import Any

from tuner.kernel._description import Manifest, names_in

FEWEST_VALUES = 8  # Fewer are more likely flags, which fit some short dimension by chance.


class Growth:
    """Where several extents could be the indices' bound, they stay within all of them."""

    def __init__(self, name: str, buffers: Manifest, sizes: Mapping[str, int], top: int, most: int) -> None:
        """`top` is the largest index in the buffer `name`, and `most` the largest that its type holds."""
        others = [each for key, each in buffers.items() if key != name and each["role"] != "scratch"]
        inputs = [each for each in others if each["role"] != "output"]
        own = _bounds_in(buffers[name]["count"])
        named = {bound for each in others for bound in _bounds_in(each["count"])}
        self._sizes = {bound: int(bound) for bound in named if bound.isdigit()} | dict(sizes)
        self._top, self._most = top, most

        possible = {bound for bound in named if self._sizes.get(bound, 0) >= max(top, 1)}
        close = {bound for bound in possible if self._sizes[bound] <= 2 * (top + 1)}
        leading = {bound for each in others for bound in _bounds_in(each["count"][:1])}

        # The number of indices bounds them only if it is another input's extent too, or nothing fits better.
        mere_counts = own - {bound for each in inputs for bound in _bounds_in(each["count"])}
        tables = close & leading - own
        tightest = min((self._sizes[bound] for bound in tables), default=most)
        close -= {bound for bound in close & mere_counts if self._sizes[bound] >= tightest}

        self._spanned = sorted(close) if close - mere_counts and top + 1 >= FEWEST_VALUES else []
        self._roomy = sorted(possible & leading - own - close)  # Tables of which they may use only the start.

    def top_at(self, shape: Mapping[str, Any]) -> int | None:
        """The largest index at that shape, if it is above the example's."""
        sizes = {**self._sizes, **shape}
        scaled = [self._top * sizes[bound] // self._sizes[bound] for bound in self._spanned]
        top = min(self._most, *scaled, *(sizes[bound] - 1 for bound in self._roomy)) if scaled else 0
        return top if top > self._top else None

    def expression(self, otherwise: str) -> str:
        """The same, for a manifest."""
        scaled = [f"{self._top} * {bound} // {self._sizes[bound]}" for bound in self._spanned]
        top = f"min({', '.join([str(self._most), *scaled, *(f'{bound} - 1' for bound in self._roomy)])})"
        return f"{top} if {top} > {self._top} else {otherwise}" if scaled else otherwise


def _bounds_in(extents: list[str]) -> set[str]:
    """Names, and extents that are plain numbers."""
    return {bound for extent in extents for bound in ([extent] if extent.isdigit() else names_in(extent))}
