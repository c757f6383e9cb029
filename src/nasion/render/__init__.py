"""Shaded pictures of meshes."""
