import pytest

from nasion import ReadError
from nasion.io import Input, find_inputs


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def names(*inputs, **options):
    return [item.name for item in find_inputs(inputs, **options)]


def test_a_folder_gives_its_scans_in_order_and_nothing_else(tmp_path):
    touch(tmp_path, "b.OBJ", "a/c.v2.stl", "b.mtl", "b.jpg", "b.landmarks.csv", "._b.obj", ".trash/d.ply")
    touch(tmp_path, "model/model.json", "model/mean.ply", "skipped/e.ply")
    assert names(tmp_path, exclude=tmp_path / "skipped") == ["a/c.v2", "b"]


def test_in_a_result_folder_only_the_results_are_passed_over(tmp_path):
    touch(tmp_path, "nasion.json", "template.ply", "meshes/a.ply", "a.obj", "raw/meshes/b.obj")
    assert names(tmp_path) == ["a", "raw/meshes/b"]


def test_scans_in_other_formats_are_listed_so_that_they_can_be_reported(tmp_path):
    touch(tmp_path, "a.wrl", "b.abs.gz", "c.tar.gz")
    assert [item.path.name for item in find_inputs([tmp_path])] == ["a.wrl", "b.abs.gz"]


def test_names_stay_distinct_whatever_the_case_extension_or_folder(tmp_path):
    touch(tmp_path, "one/Face.obj", "one/face.ply", "two/face.ply")
    assert names(tmp_path / "one", tmp_path / "two") == ["Face", "face_ply", "face_ply_2"]


def test_a_scan_reached_twice_or_through_a_loop_of_links_is_listed_once(tmp_path):
    touch(tmp_path, "a/face.obj")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert names(tmp_path, tmp_path / "a/../a/face.obj") == ["a/face"]


def test_a_manifest_gives_labels_and_paths_relative_to_itself(tmp_path):
    (tmp_path / "list.csv").write_text(
        "Pilot study\nSubject;File;Neutral;Expression\n007;raw\\a.obj;YES;\n\n007;../b.ply;0;smile\n;c.stl\n"
    )
    assert find_inputs([tmp_path / "list.csv"]) == [
        Input(tmp_path / "raw/a.obj", "raw/a", "007", True),
        Input(tmp_path / "../b.ply", "b", "007", False, "smile"),
        Input(tmp_path / "c.stl", "c"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.obj\nb.obj\n", "add the header `input`"),
        ("input\n", "lists no scans"),
        ("input,neutral\na.obj,maybe\n", "line 2 has 'maybe'"),
        ("input,subject\n,007\n", "line 2 names no scan"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(ReadError, match=rf"list\.csv: .*{cause}"):
        find_inputs([tmp_path / "list.csv"])


def test_a_mistyped_path_or_a_folder_without_scans_is_an_error(tmp_path):
    with pytest.raises(ReadError, match="absent"):
        find_inputs([tmp_path / "absent"])
    with pytest.raises(ReadError, match="no scan"):
        find_inputs([tmp_path])
