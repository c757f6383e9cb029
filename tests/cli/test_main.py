import json

from nasion import __version__


def test_help_imports_nothing_heavy(nasion):
    done = nasion("--help", python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "onnxruntime", "torch"}


def test_the_version_is_printed(nasion):
    assert nasion("--version").stdout == f"nasion {__version__}\n"


def test_a_command_that_cannot_run_says_why_in_one_line(nasion, tmp_path):
    done = nasion("info", tmp_path / "absent")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "absent" in done.stderr


def test_info_describes_each_file_or_says_why_it_cannot(nasion, tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 2 0 0\nv 0 3 0\nv 0 3 0\nf 1 2 3\n")
    (tmp_path / "b.ply").touch()
    done = nasion("info", tmp_path / "a.obj")
    assert done.returncode == 0
    assert "OBJ mesh, 4 vertices, 1 triangles, extent 2 x 3 x 0; duplicate vertices: 1" in done.stdout
    done = nasion("info", tmp_path, "--json", "--jobs", 2)
    good, bad = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, good["vertices"], good["error"]) == (1, 4, None)
    assert "empty" in bad["error"]
