"""Simulated people in front of the virtual scanner, with the truth about them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nasion.core.types import Array
from nasion.model.template import Template
from nasion.simulate.ict import IctHead
from nasion.simulate.population import Population
from nasion.simulate.subject import Mannequin, Subject


@dataclass(frozen=True, eq=False)
class Sitting:
    """One person with one expression. `truth` is where the template's (V, 3) vertices lie on the subject."""

    subject: Subject
    truth: Array
    lip_gaps: Array


class Studio:
    """Draws whole busts from ICT-FaceKit. `binding` gives the template's vertices from the kit's."""

    def __init__(self, head: IctHead, template: Template, binding: sparse.csr_array) -> None:
        self.template = template
        self.population = Population(head.prior, template, binding)
        landmarks = template.landmarks(template.vertices)
        self.mannequin = Mannequin(head.prior.mean, head.prior.triangles, landmarks, head.mouth)

    def sit(self, rng: np.random.Generator, *, expressive: float = 0.55, clutter: float = 1.0) -> Sitting:
        """A new person, who has an expression with the probability `expressive`."""
        neutral, size = self.population.person(rng)
        head = self.population.express(neutral, rng, at_rest=rng.random() >= expressive)
        subject = self.mannequin.dress(head, rng, size=size, clutter=clutter)
        return Sitting(subject, size * (self.population.binding @ head), self.population.lip_gaps(head))
