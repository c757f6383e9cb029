import csv
from pathlib import Path

import pytest
from cohort.stand_ins import echo, scan_file

from nasion import NasionError
from nasion.cohort import Cohort
from nasion.cohort.batch import claim_folder, run_batch
from nasion.cohort.report import has_report, write_report
from nasion.io import find_inputs

SETTINGS = {"template_hash": "t"}
OUT = Path("out")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(*inputs, out=OUT, jobs=1):
    items = find_inputs(inputs)
    claim_folder(out, SETTINGS)
    return run_batch(echo, items, out, jobs=jobs)


def run(*inputs, out=OUT, jobs=1):
    list(start(*inputs, out=out, jobs=jobs))
    return Cohort.open(out)


def sizes(cohort):
    return {row.name: cohort.face(row).vertices.max() for row in cohort.registered}


def test_all_that_is_stored_for_a_scan_is_read_back():
    rows = list(start(scan_file(Path("a.obj"), size=2)))
    cohort = Cohort.open("out")
    (row,) = cohort.rows
    assert [row] == rows
    assert (OUT / "results.csv").read_text().splitlines() == [
        "input,status,reason,mesh,landmarks,codes,coverage,residual_mm,unit,name",
        "../a.obj,pass,,meshes/a.ply,landmarks/a.csv,codes/a.json,0.75,0.0,cm,a",
    ]
    assert cohort.face(row).template_hash == "t"
    assert cohort.landmarks(row)["nasion"].tolist() == [2, 0, 0]
    assert cohort.inferred(row).tolist() == [False, True, False]
    assert cohort.codes(row).identity.tolist() == [0.5, -1]
    assert cohort.pose(row)(cohort.face(row).vertices[1]).tolist() == [21, 1, 1]


def test_each_kind_of_failure_costs_one_row():
    for ending in ["crash", "bug", "fail", "review", "pass"]:
        scan_file(Path(f"{ending}.obj"), ending)
    Path("old.wrl").touch()
    Path("list.csv").write_text("input\ncrash.obj\nbug.obj\nfail.obj\nabsent.obj\nold.wrl\nreview.obj\npass.obj")
    cohort = run("list.csv", jobs=2)
    assert [row.status for row in cohort.rows] == ["fail"] * 5 + ["review", "pass"]
    for row, cause in zip(cohort.rows, ["crashed", "KeyError", "half", "absent.obj", "export"], strict=False):
        assert cause in row.reason
        assert row.mesh is row.landmarks is row.codes is None
    assert sorted(path.name for path in OUT.glob("meshes/*")) == ["pass.ply", "review.ply"]
    with pytest.raises(NasionError, match="failed"):
        cohort.face(cohort.rows[0])


def test_a_scan_that_now_fails_loses_its_earlier_files():
    run(scan_file(Path("a.obj")))
    assert [row.status for row in run(scan_file(Path("a.obj"), "bug")).rows] == ["fail"]
    assert not list(OUT.glob("*/*"))


def test_other_inputs_join_the_earlier_ones_even_under_the_same_stem():
    first, second = scan_file(Path("monday/a.obj"), size=1), scan_file(Path("friday/A.obj"), size=2)
    run(first)
    assert sizes(run(second)) == {"a": 1, "A_obj": 2}
    cohort = run(second.resolve(), first)
    assert sizes(cohort) == {"a": 1, "A_obj": 2}
    assert [row.name for row in cohort.rows] == ["A_obj", "a"]


def test_a_study_that_was_moved_is_recognised(monkeypatch):
    scan_file(Path("study/raw/a.obj"))
    run("study/raw", out=Path("study/out"))
    monkeypatch.chdir(Path("study").rename("moved"))
    assert len(run("raw").rows) == 1


def test_rows_are_on_disk_as_they_finish_and_an_interrupted_rerun_loses_none():
    for name in "abc":
        scan_file(Path(f"raw/{name}.obj"))
    rows = start("raw")
    next(rows), next(rows)
    assert [row.name for row in Cohort.open(OUT).rows] == ["a", "b"]
    rows.close()
    scan_file(Path("raw/a.obj"), "review")
    next(start("raw"))
    assert [(row.name, row.status) for row in Cohort.open(OUT).rows] == [("a", "review"), ("b", "pass")]


def test_files_whose_row_a_kill_prevented_are_taken_up_again():
    run(scan_file(Path("a.obj")))
    (OUT / "results.csv").unlink()
    assert sizes(run(scan_file(Path("a.obj"), size=2))) == {"a": 2}


def test_results_may_go_into_the_folder_of_scans():
    scan_file(Path("raw/a.obj"))
    run("raw", out=Path("raw"))
    assert [row.input for row in run("raw", out=Path("raw")).rows] == ["a.obj"]


@pytest.mark.parametrize("name", ["results.csv", "template.ply", "report.html", "meshes/a.ply", "nasion.json"])
def test_a_folder_with_somebody_elses_file_in_the_way_is_refused_untouched(name):
    theirs = scan_file(OUT / name)
    with pytest.raises(NasionError, match="another"):
        run(scan_file(Path("a.obj")))
    assert [path for path in OUT.rglob("*") if path.is_file()] == [theirs]


@pytest.mark.parametrize("ending", ["pass", "fail"])
def test_a_mesh_that_the_user_put_among_the_results_is_kept(ending):
    run(scan_file(Path("a.obj"), "fail"))
    (OUT / "meshes").mkdir()
    (OUT / "meshes/a.ply").write_text("fitted by hand")
    run(scan_file(Path("a.obj"), ending))
    assert (OUT / "meshes/a.ply").read_text() == "fitted by hand"


@pytest.mark.parametrize(("old", "new"), [(",name\n", ",name,notes\n"), (",cm,a", ",cm,../../a"), (",", ";")])
def test_a_table_that_was_edited_is_not_written_over(old, new):
    run(scan_file(Path("a.obj")))
    edited = (OUT / "results.csv").read_text().replace(old, new)
    (OUT / "results.csv").write_text(edited)
    with pytest.raises(NasionError, match="not as nasion wrote it"):
        run("a.obj")
    assert (OUT / "results.csv").read_text() == edited


def test_results_of_other_settings_are_not_mixed_in():
    claim_folder(OUT, SETTINGS)
    with pytest.raises(NasionError, match='template_hash "t", not "u"'):
        claim_folder(OUT, {"template_hash": "u"})


def test_odd_file_names_round_trip_and_never_become_formulas():
    names = ["=1+1", "'quoted", "-3", "a, b ", "\u9854", "@sum"]
    cohort = run(*(scan_file(Path(f"{name}.obj")) for name in names), out=Path())
    assert list(sizes(cohort)) == names
    cells = [cell for row in csv.reader(Path("results.csv").read_text("utf-8").splitlines()) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_the_report_is_worst_first_with_users_text_escaped():
    files = {"good": "pass", "doubtful & #1": "review", "bad": "fail"}
    write_report(run(*(scan_file(Path(f"{name}.obj"), ending) for name, ending in files.items())))
    page = (OUT / "report.html").read_text()
    assert has_report(OUT)
    assert page.index(">bad<") < page.index(">doubtful &amp; #1<") < page.index(">good<")
    assert 'src="pictures/doubtful%20%26%20%231.jpg"' in page
    assert "<b>half" not in page
    assert "http" not in page
