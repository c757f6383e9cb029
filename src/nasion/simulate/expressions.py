"""Plausible weights for ARKit-named expression units. Real faces use a few units at a time."""

import re
from functools import cache

import numpy as np

from nasion.core.types import Array

# The strongest weight of each unit in an expression. A name without a side stands for both sides.
EXPRESSIONS: dict[str, dict[str, float]] = {
    "smile": {"mouthSmile": 1.0, "cheekSquint": 0.5, "eyeSquint": 0.4, "mouthDimple": 0.2},
    "grin": {"mouthSmile": 1.0, "mouthUpperUp": 0.5, "mouthLowerDown": 0.5, "cheekSquint": 0.6, "jawOpen": 0.1},
    "laugh": {"mouthSmile": 0.9, "mouthUpperUp": 0.4, "jawOpen": 0.45, "cheekSquint": 0.7, "eyeSquint": 0.6},
    "surprise": {"jawOpen": 0.7, "browInnerUp": 0.9, "browOuterUp": 0.9, "eyeWide": 0.8},
    "fear": {"mouthStretch": 0.8, "jawOpen": 0.25, "browInnerUp": 0.9, "eyeWide": 0.7, "mouthLowerDown": 0.3},
    "sadness": {"mouthFrown": 0.9, "browInnerUp": 0.8, "mouthShrugLower": 0.5, "browDown": 0.3},
    "anger": {"browDown": 1.0, "mouthPress": 0.7, "eyeSquint": 0.6, "noseSneer": 0.3},
    "disgust": {"noseSneer": 0.9, "mouthUpperUp": 0.7, "browDown": 0.7, "cheekSquint": 0.4, "mouthFrown": 0.3},
    "kiss": {"mouthPucker": 0.9, "mouthFunnel": 0.2},
    "speech": {"jawOpen": 0.35, "mouthFunnel": 0.4, "mouthLowerDown": 0.2},
    "open": {"jawOpen": 0.8},
    "puff": {"cheekPuff": 0.9, "mouthPucker": 0.2},
}
# Beyond these, the lids pass through each other, or the lips do unless the jaw is open as far.
LIMITS = {"eyeBlink": 0.88, "mouthClose": 0.0, "tongueOut": 0.0}


@cache
def _units(names: tuple[str, ...]) -> Array:
    """Each name without its side. The side of `jawLeft` and `mouthLeft` is a direction, and stays."""
    return np.array([re.sub(r"(?<!jaw)(?<!mouth)(Left|Right)$|_[LR]$", "", name) for name in names])


def draw_expression(names: tuple[str, ...], rng: np.random.Generator, *, kind: str | None = None) -> Array:
    """(E,) weights from 0 to 1: one of `EXPRESSIONS` at some strength, a little lopsided, with stray units."""
    units, weights = _units(names), np.zeros(len(names))
    strength = rng.uniform(0.3, 1.0)
    for unit, peak in EXPRESSIONS[kind or rng.choice(list(EXPRESSIONS))].items():
        weights[units == unit] = peak * strength * rng.uniform(0.7, 1.2)
    weights *= rng.uniform(0.88, 1.12, len(names))
    for stray in rng.choice(len(names), rng.integers(3)):
        weights[units == units[stray] if rng.random() < 0.6 else stray] += rng.uniform(0, 0.45)
    return np.minimum(weights, [LIMITS.get(unit, 1.0) for unit in units])


def draw_rest(names: tuple[str, ...], rng: np.random.Generator) -> Array:
    """(E,) weights of a face that is asked to be neutral: the eyes may be shut and the lips parted."""
    units, weights = _units(names), np.zeros(len(names))
    weights[units == "eyeBlink"] = rng.choice([0, rng.uniform(0, 0.4), LIMITS["eyeBlink"]], p=[0.6, 0.2, 0.2])
    weights[units == "jawOpen"] = rng.uniform(0, 0.1) * (rng.random() < 0.15)
    return weights
