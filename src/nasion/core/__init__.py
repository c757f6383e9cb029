"""Value types, errors and conventions.

Inside nasion, lengths are in mm and frames are right-handed, with +y up, +z out of the face and +x to the
subject's left. The *face frame* is such a frame in which a face has the template's position and size.
"""
