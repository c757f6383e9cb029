from nasion.io.summary import summarise


def test_planted_faults_are_counted(tmp_path):
    path = tmp_path / "a.obj"
    path.write_text("v 0 0 0\nv 2 0 0\nv 0 3 0\nv 2 0 0\nv nan 0 9\nf 1 2 3\nf 1 2 4\nf 1 2 5\n")
    summary = summarise(path)
    assert (summary.format, summary.vertices, summary.triangles, summary.extent) == ("OBJ", 5, 3, (2, 3, 0))
    assert (summary.nan_points, summary.duplicate_vertices, summary.zero_area_triangles) == (1, 1, 1)


def test_a_cloud_of_nothing_but_nan_has_no_extent(tmp_path):
    (tmp_path / "a.obj").write_text("v nan nan nan\n")
    assert summarise(tmp_path / "a.obj").extent is None
