"""Scans, meshes, landmarks and manifests on disk."""

from nasion.io.atomic import atomic_write
from nasion.io.formats import read, write_mesh
from nasion.io.inputs import Input, find_inputs
from nasion.io.landmarks import read_landmarks, write_landmarks

__all__ = ["Input", "atomic_write", "find_inputs", "read", "read_landmarks", "write_landmarks", "write_mesh"]
