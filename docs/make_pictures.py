"""Draws the manual's pictures, from the shipped model alone."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

import nasion
from nasion.cohort.pictures import LANDMARK, registration_picture
from nasion.render.shade import View, draw_points, shade
from nasion.simulate.demo import demo_scans

HERE, SIZE = Path(__file__).parent, 440
model = nasion.FaceModel.load()
template = model.template

scans = demo_scans(model, 2, np.random.default_rng(0))
pairs = [registration_picture(scan, nasion.register(scan)) for scan in scans]
Image.fromarray(np.hstack(pairs)).save(HERE / "example.jpg", quality=88)

colours = 0.35 + 0.65 * colormaps["Paired"](template.regions)[:, :3]
landmarks = np.array(list(template.landmarks(template.vertices).values()))
front, side = View(SIZE, 230, 0, 0, (0, -3, -20)), View(SIZE, 230, -65, 0, (0, -3, -20))
front_picture, side_picture = (shade(template.vertices, template.triangles, v, colours=colours) for v in (front, side))
layout = Image.new("RGB", (4 * SIZE, 4 * SIZE), "white")
for ends in (template.uv * [1, -1] + [0, 1])[template.edges] * 4 * SIZE:
    ImageDraw.Draw(layout).line(ends.ravel().tolist(), "black")
panels = [draw_points(front_picture, landmarks, front, LANDMARK), side_picture, np.array(layout.reduce(4))]
Image.fromarray(np.hstack(panels)).save(HERE / "template.jpg", quality=88)
