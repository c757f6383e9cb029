"""The papers' metrics, on the user's own data."""

from nasion.evaluate.metrics import correspondence_error, fitting_error, landmark_error, vertex_error

__all__ = ["correspondence_error", "fitting_error", "landmark_error", "vertex_error"]
