"""Finds the face in a scan, with its pose and unit, and says roughly which point is which."""
