"""The template, the face model and its stored weights."""
