"""Jobs for the tests, in a module that worker processes can import."""

import os

import numpy as np
from threadpoolctl import threadpool_info

from nasion import Codes, Face, Registration
from nasion.cohort.outputs import Outcome
from nasion.geometry.similarity import Similarity
from nasion.io import read


def square(number):
    if number == 13:
        os._exit(1)
    if number < 0:
        raise ValueError("negative")
    return number * number


def process_and_threads(_):
    return os.getpid(), max(library["num_threads"] for library in threadpool_info())


def echo(item):
    """Returns a triangle as its own registration. The file's first line says how that should end."""
    scan = read(item.path)
    ending = item.path.read_text().split()[1]
    if ending == "crash":
        os._exit(1)
    if ending == "bug":
        raise KeyError("oops")
    registration = Registration(
        face=Face(scan.vertices, scan.triangles, "t"),
        landmarks={"nasion": scan.vertices[1]},
        codes=Codes(np.array([0.5, -1]), np.zeros(1)),
        inferred=np.array([False, True, False]),
        pose=Similarity(np.eye(3), 10.0, np.ones(3)),
        status=ending,
        reason="" if ending == "pass" else "<b>half</b> a face",
        coverage=0.75,
        residual_mm=0.0,
        unit="cm",
    )
    return Outcome(registration, np.zeros((3, 2)), {}, np.zeros((8, 16, 3), np.uint8))


def scan_file(path, ending="pass", size=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {ending}\nv 0 0 0\nv {size} 0 0\nv 0 {size} 0\nf 1 2 3\n")
    return path
