"""A scan's unit of length, from the size of its face."""

from nasion.core.units import MM_PER_UNIT

# Faces from an infant's to a very large adult's, relative to the template. The range is narrower than the
# 2.54 between centimetres and inches, so at most one unit fits.
SMALLEST_FACE, LARGEST_FACE = 0.56, 1.30


def is_human_size(template_mm_per_unit: float, unit: str) -> bool:
    """Whether a face that must be scaled by this much to match the template could be in `unit`."""
    return SMALLEST_FACE < MM_PER_UNIT[unit] / template_mm_per_unit < LARGEST_FACE


def detect_unit(template_mm_per_unit: float) -> str | None:
    """The one unit in which the face has a human size, if there is one."""
    return next((unit for unit in MM_PER_UNIT if is_human_size(template_mm_per_unit, unit)), None)
