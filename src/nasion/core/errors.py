"""The errors that nasion raises on purpose. Each message names the cause and, where it can, the remedy."""


class NasionError(Exception):
    """Something that the user can put right."""


class ReadError(NasionError):
    """A file is missing, damaged, too large or in a format that nasion does not read."""


class NoFaceError(NasionError):
    """A scan holds nothing that could be registered as a face."""


class TrainingError(NasionError):
    """Training cannot start or cannot go on."""
