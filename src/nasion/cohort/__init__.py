"""Many scans at once: batches, the result folder and its report."""

from nasion.cohort.folder import Cohort
from nasion.cohort.rows import Row

__all__ = ["Cohort", "Row"]
