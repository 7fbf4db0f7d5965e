"""What a kind of measurement takes its values from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from kernels.arrays import Array
from kernels.groups import Flags, Groups
from kernels.patches import patches
from pipeline.measurements.settings import Processing
from pipeline.scan import Heights, Mask, Scan
from pipeline.texture.filters import apply_filters
from pipeline.texture.settings import FilterSettings
from pipeline.texture.undefined import Undefined

if TYPE_CHECKING:
    from kernels.quadric import Quadric

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Maps:
    """A region with its form removed, before and after cleaning. Neither is filtered; outside it is NaN."""

    before: Scan
    after: Scan
    voids: Mask
    spikes: Mask
    kernel: str | None
    pixels: int  # inside the region
    explained: Mask | None = None  # the spikes that the optics account for
    form: Heights | None = None  # what was taken off
    corner: tuple[int, int] | None = None  # the region's first row and column in the field; None without one
    field_shape: tuple[int, int] | None = None  # the rows and columns of that field
    ungated: int = 0  # spikes from fusion that do not count towards their share
    middle: Mask | None = None  # of a level, the part that counts for a step's height
    face: int | None = None  # of a level, its pixels up to its edges, without dark patches
    quadric: "Quadric | None" = None  # the sphere, cylinder or cone that was fitted to these maps
    reference: "Maps | None" = None  # where the form was fitted, if not here; its window holds this one's
    focus: Mask | None = None  # in the maps of a whole field, the pixels that some measurement covers
    _filtered: dict[FilterSettings, Scan] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def repaired(self) -> Mask:
        """Voids and spikes, whether they were filled or not."""
        return self.voids | self.spikes

    @cached_property
    def gaps(self) -> Groups:
        """The patches of voids and spikes."""
        return patches(self.repaired)

    def filtered(self, filters: FilterSettings) -> Scan:
        """Raises ScanError for a cut-off that the scan cannot support."""
        if filters not in self._filtered:
            self._filtered[filters] = apply_filters(self.after, filters)
        return self._filtered[filters]


@dataclass(frozen=True, eq=False)
class Repairs:
    """The patches that could hide a defect. Each array has a value for each of their pixels."""

    patches: Groups
    void: Flags  # else it was measured, and removed
    level: Array  # the repaired height; in an unfilled void, that of the rim
    below: Array  # how far under that level the surface could be
    above: Array


@dataclass(frozen=True, eq=False)
class Subject:
    """One measurement's view of one scan. Those with the same region and form share their maps."""

    maps: Maps
    settings: Processing
    values: dict[str, float | Undefined] = field(default_factory=dict, init=False, repr=False)  # so far
    # Large arrays that only the values need. `Field` drops them as soon as it has the values.
    scratch: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _found: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def surface(self) -> Scan:
        """Cleaned, without its form, and filtered. `edges: trim` makes it smaller than the maps."""
        return self.maps.filtered(self.settings.filters)

    def once(self, step: "Callable[[Subject], Found]") -> Found:
        """For a step that several values, or values and findings, share."""
        if step not in self._found:
            self._found[step] = step(self)
        return self._found[step]

    def supposing(self, heights: Heights) -> "Subject":
        """The same, had these heights been measured and kept. The form is off them already."""
        scan = self.maps.after.with_heights(heights)
        return Subject(replace(self.maps, before=scan, after=scan), self.settings)
