import pytest

from nasion.io import atomic_write


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "weights.npz"
    with atomic_write(path) as temporary:
        temporary.write_text("whole")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary:
        temporary.write_text("ha")
        raise KeyboardInterrupt
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "whole"
