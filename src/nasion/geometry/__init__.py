"""Functions on plain vertex and triangle arrays."""
