"""A virtual range scanner, with the faults of real ones."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from nasion.core.types import Array, Scan
from nasion.geometry import mesh
from nasion.geometry.raster import paint, rasterise
from nasion.geometry.similarity import rotation_from_vector
from nasion.simulate.subject import Subject

# Views overlap until one sees the surface this much more squarely (in cosines) than the other.
SEAM_OVERLAP = 0.04


@dataclass(frozen=True)
class Scanner:
    """Settings of the scanner. Each view is an orthographic range image, and the views are merged.

    Attributes:
        views_deg: The (yaw, pitch) of each camera; positive is to the subject's left, and above.
        spacing_mm: The distance between samples.
        window_mm: The field of view: half its width, its bottom and its top.
        noise_mm: The standard deviation of depth.
        blur_mm: The width of the scanner's own smoothing.
        eye_blur_mm: Further smoothing of the eyes, which are shiny and scan badly,
        eye_bulge_mm: and how far they stand out, or sink if negative.
        lip_fusion_mm: Gaps between the lips narrower than this are bridged.
        steepest_deg: Surfaces that slope more than this are lost.
        dropout: From 0 to 1: how much of the hair, brows, eyes and mouth is lost.
        holes: The number of patches lost anywhere.
        spikes: The share of the samples that are far off.
    """

    views_deg: tuple[tuple[float, float], ...] = ((0.0, 0.0),)
    spacing_mm: float = 1.0
    window_mm: tuple[float, float, float] = (125.0, -150.0, 150.0)
    noise_mm: float = 0.05
    blur_mm: float = 0.5
    eye_blur_mm: float = 1.5
    eye_bulge_mm: float = 0.0
    lip_fusion_mm: float = 3.0
    steepest_deg: float = 80.0
    dropout: float = 0.0
    holes: int = 0
    spikes: float = 0.0


@dataclass(frozen=True, eq=False)
class Capture:
    """A scan in the subject's frame, with the (N, 3) vertices and weights of the spot that each sample saw."""

    scan: Scan
    corners: Array
    weights: Array


def draw_scanner(
    rng: np.random.Generator, *, spacing_mm: tuple[float, float] = (0.3, 3.0), turn_deg: float = 60.0
) -> Scanner:
    """A one-view scanner up to `turn_deg` off the front, or an ear-to-ear one, with faults drawn at random."""
    yaw, pitch = (np.clip(rng.normal(0, rng.choice([0.1, 0.55]) * turn_deg), -turn_deg, turn_deg), rng.normal(-5, 10))
    views: tuple[tuple[float, float], ...] = ((yaw, pitch),)
    if rng.random() < 0.5:
        yaw, pitch, apart = rng.normal(0, 4), rng.uniform(-28, 0), rng.uniform(30, 50)
        views = ((yaw - apart, pitch), (yaw + apart, pitch))
    spacing = np.exp(rng.uniform(*np.log(spacing_mm)))
    tight = rng.random() < 0.25
    return Scanner(
        views_deg=views,
        spacing_mm=spacing,
        window_mm=(
            rng.uniform(65, 95) if tight else rng.uniform(105, 170),
            -rng.uniform(75, 100) if tight else -rng.uniform(110, 220),
            rng.uniform(65, 100) if tight else rng.uniform(120, 165),
        ),
        noise_mm=spacing * np.exp(rng.uniform(np.log(0.015), np.log(0.5 if rng.random() < 0.3 else 0.12))),
        blur_mm=rng.uniform(0, 2.8 if rng.random() < 0.3 else 0.9),
        eye_blur_mm=rng.uniform(0, 3.8),
        eye_bulge_mm=rng.normal(-0.2, 0.8),
        lip_fusion_mm=rng.uniform(0, 6),
        steepest_deg=rng.uniform(72, 87),
        dropout=rng.uniform(0, 1) * (rng.random() < 0.5),
        holes=rng.poisson(2) * (rng.random() < 0.3),
        spikes=rng.uniform(0, 0.003) * (rng.random() < 0.3),
    )


def capture(subject: Subject, scanner: Scanner, rng: np.random.Generator) -> Capture:
    """Scan a subject."""
    cameras = [
        rotation_from_vector(np.radians([pitch, 0, 0])) @ rotation_from_vector(np.radians([0, -yaw, 0]))
        for yaw, pitch in scanner.views_deg
    ]
    directions = np.array([camera[2] for camera in cameras])
    views = [_view(subject, scanner, camera, directions, rng) for camera in cameras]
    starts = np.cumsum([0, *(len(view.corners) for view in views)])
    vertices = np.concatenate([view.scan.vertices for view in views])
    triangles = np.concatenate([view.scan.triangles + start for view, start in zip(views, starts, strict=False)])
    corners, weights = np.concatenate([v.corners for v in views]), np.concatenate([v.weights for v in views])
    return Capture(Scan(vertices, triangles), corners, weights)


def _view(subject: Subject, scanner: Scanner, camera: Array, directions: Array, rng: np.random.Generator) -> Capture:
    """One camera's samples, less those that another of the (C, 3) `directions` sees better."""
    step, (half_width, bottom, top) = scanner.spacing_mm, scanner.window_mm
    # The window follows the head's centre, which lies behind the face.
    origin = camera @ [0, 0, -45] * [1, 1, 0] + [-half_width, top, 0] + rng.uniform(0, step, 3)
    to_pixels = np.array([1 / step, -1 / step, 1])
    screen = subject.vertices @ (camera.T * to_pixels) - origin * to_pixels
    seen, weights = rasterise(screen, subject.triangles, int((top - bottom) / step), int(2 * half_width / step))
    true_depth = paint(np.ascontiguousarray(screen[:, 2:]), subject.triangles, seen, weights)[..., 0]
    optics = paint(subject.optics, subject.triangles, seen, weights)
    depth, valid = _measure(true_depth, seen >= 0, optics, scanner, rng)

    row, column = np.nonzero(valid)
    points = (np.column_stack([column, row, depth[valid]]) / to_pixels + origin) @ camera
    triangles = mesh.grid_triangles(valid)
    # In the camera's direction every triangle has half a pixel's area, so its true area gives its slope.
    areas = mesh.lengths(mesh.area_vectors(points, triangles))
    slack = step**2 / 2 / np.cos(np.radians(scanner.steepest_deg))
    spiked = rng.random(len(points)) < scanner.spikes
    points[spiked] += rng.normal(0, 5, (spiked.sum(), 1)) * camera[2]
    keep = areas < slack
    if len(directions) > 1:
        # Mostly the head's overall roundness decides, so that the seam is a line rather than a speckle.
        normals = mesh.unit(mesh.area_vectors(subject.vertices, subject.triangles[seen[valid]]))
        normals *= np.sign(normals @ camera[2])[:, None]
        facing = mesh.unit(mesh.unit(points - [0, 0, -60]) + 0.6 * normals)
        wanted = facing @ camera[2] + SEAM_OVERLAP > np.maximum.reduce(directions @ facing.T)
        keep &= wanted[triangles[:, 0]] | wanted[triangles[:, 1]] | wanted[triangles[:, 2]]
    used = mesh.used_vertices(triangles[keep], len(points))
    pixels = row[used], column[used]
    scan = Scan(points[used], mesh.triangles_within(triangles[keep], used))
    return Capture(scan, subject.triangles[seen[pixels]], weights[pixels])


def _measure(
    depth: Array, valid: Array, optics: Array, scanner: Scanner, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The (H, W) depths that the scanner reports in place of the true ones, and where it reports any."""
    step = scanner.spacing_mm
    eye, lips, hair, dark = np.moveaxis(optics, -1, 0)

    def blurred(image: Array, width_mm: float) -> Array:
        # Differences of several mm are silhouettes, which a scanner does not smooth across.
        change = ndimage.gaussian_filter(image, width_mm / step, truncate=2.5) - image
        return change * np.exp(-((change / 4) ** 2))

    def noise(width_mm: float) -> Array:
        cell = max(1, round(width_mm / step))
        coarse = rng.standard_normal([size // cell + 1 for size in depth.shape], np.float32)
        fine = coarse.repeat(cell, 0).repeat(cell, 1)[: depth.shape[0], : depth.shape[1]]
        return 1.5 * ndimage.uniform_filter(fine, cell) if cell > 1 else fine

    def around(weight: Array) -> tuple[slice, ...]:
        return (ndimage.find_objects((weight > 0.01).view(np.int8)) or [(slice(1), slice(1))])[0]

    depth = np.where(valid, depth, -400.0)
    box = around(lips)
    closed = ndimage.grey_closing(depth[box], size=(2 * round(scanner.lip_fusion_mm / step / 2) + 1, 1))
    depth[box] += (2 * lips[box]).clip(max=1) * (closed - depth[box])
    box, mottle = around(eye), noise(5)
    depth[box] += eye[box] * (blurred(depth[box], scanner.eye_blur_mm) + 0.12 * scanner.eye_blur_mm * mottle[box])
    depth[box] += scanner.eye_bulge_mm * eye[box] ** 3
    depth += blurred(depth, scanner.blur_mm) + rng.uniform(0.1, 1.3) * hair * mottle
    depth += scanner.noise_mm * (0.85 * noise(0) + 0.5 * noise(3 * step))
    valid = valid & (scanner.dropout * dark * (1 + 0.35 * noise(9)) < 0.5)
    row, column = np.ogrid[: depth.shape[0], : depth.shape[1]]
    for _ in range(scanner.holes):
        centre, radii = rng.uniform(0.2, 0.8, 2) * depth.shape, rng.uniform(2, 14, 2) / step
        valid &= ((row - centre[0]) / radii[0]) ** 2 + ((column - centre[1]) / radii[1]) ** 2 > 1
    return depth, valid
