import numpy as np
import pytest

from nasion import ReadError
from nasion.io import read_landmarks, write_landmarks


def test_landmarks_survive_writing_exactly(tmp_path):
    points = np.random.default_rng(0).normal(size=(3, 3)) * [1e-7, 1, 1e7]
    landmarks = dict(zip(["nasion", "ibug_01", "ohr,links"], points, strict=True))
    write_landmarks(tmp_path / "a.csv", landmarks)
    np.testing.assert_equal(read_landmarks(tmp_path / "a.csv"), landmarks)


@pytest.mark.parametrize(
    "content",
    [
        "name,x,y,z\nnasion,1.5,-2,3\nalare_left,4,5,6.25",
        "\ufeffName;X;Y;Z\r\nNasion;1,5;-2;3\r\n;;;\r\nAlare left;4;5;6,25\r\n",
        "Study 7, visit 2\n\nz\tname\tnote\ty\tx\n3\tnasion\tok\t\u22122\t1.5\n6.25\talare_left\t\t5\t4\n",
        'sep=,\nLabel, x, y, z,\nnasion, "1,5", -2, 3,\ngnathion,NA,NA,NA\nalare_left,4,5,"6,25"\n',
    ],
)
def test_a_file_as_spreadsheets_save_it_gives_the_clean_result(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    expected = {"nasion": [1.5, -2, 3], "alare_left": [4, 5, 6.25]}
    assert {name: point.tolist() for name, point in read_landmarks(tmp_path / "a.csv").items()} == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"nasion,1,2,3\n", "add the header `name,x,y,z`"),
        (b"name,x,y,z\n", "no points"),
        (b"name,x,y,z,x\nnasion,1,2,3,4\n", "two columns named 'x'"),
        (b"name,x,y,z\nnasion,1,5,2,5,3,5\n", "line 2 has more cells"),
        (b"name,x,y,z\nnasion,1,2\n", "line 2 has '' for z"),
        (b"name,x,y,z\nnasion,1 mm,2,3\n", "line 2 has '1 mm' for x"),
        (b"name;x;y;z\nnasion;1,5;1.234;3\n", "line 2 has '1.234'"),
        (b"name,x,y,z\nnasion,1,2,3\nNasion,1,2,4\n", "line 3 has the name 'nasion'"),
        ("name,x,y,z\nnasion,1,2,3\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ReadError, match=rf"a\.csv: .*{cause}"):
        read_landmarks(tmp_path / "a.csv")
