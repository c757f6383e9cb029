"""The stages of a shape model's training, with their optimisers and learning rates."""

from functools import partial

import numpy as np
import torch

from nasion.train.objective import Diet, Objective
from nasion.train.recipe import EPOCH_FACES
from nasion.train.run import Run, Stage, muon_and_adam, warm_up_and_decay
from nasion.train.validation import Validation

# The decoders' bases begin as principal components, and need much smaller steps than the layers.
BASIS_RATE_SHARE = 0.2
# A trained model needs smaller steps than a new one.
ADAPTING_RATE_SHARE = 0.6


def stages(objective: Objective, validation: Validation, run: Run, *, adapting: bool) -> list[Stage]:
    """Section 3.4: identity, then expression with the identity decoder fixed, then everything."""
    recipe, network, result = objective.recipe, objective.network, []
    rate = recipe.learning_rate * (ADAPTING_RATE_SHARE if adapting else 1)
    paper = recipe.optimiser == "paper"

    def optimisers(parts: list[torch.nn.Module]) -> list[torch.optim.Optimizer]:
        network.requires_grad_(False)
        named = [(name, p.requires_grad_()) for part in parts for name, p in part.named_parameters()]
        if paper:
            return [torch.optim.Adam([p for _, p in named], rate, fused=True)]
        bases = torch.optim.Adam([p for name, p in named if name == "basis"], BASIS_RATE_SHARE * rate, fused=True)
        return [*muon_and_adam([p for name, p in named if name != "basis"], rate), bases]

    def halved(epochs: float, progress: float) -> float:
        return 0.5 ** (progress * epochs // 5)

    epochs = dict(recipe.epochs)
    if not (objective.scans and recipe.real_loss == "chamfer"):
        epochs["joint"] = epochs.get("joint", 0) + epochs.pop("joint, normal rays", 0)
    for name, length in epochs.items():
        phase, _, kind = name.partition(", ")
        if not length or (kind == "mixed" and not objective.scans) or (kind == "synthetic" and adapting):
            continue
        diet = Diet(phase == "identity", kind != "synthetic", rays=kind == "normal rays" and recipe.normal_rays)
        decoders = {"identity": [network.identity], "expression": [network.expression]}
        result.append(
            Stage(
                name,
                steps=max(1, round(length * EPOCH_FACES / recipe.batch / run.world)),
                loss=partial(objective, diet),
                optimisers=partial(
                    optimisers, [network.encoder, *decoders.get(phase, [network.identity, network.expression])]
                ),
                validate=partial(validation, diet),
                rate=partial(halved, length) if paper else warm_up_and_decay,
                checks=int(np.clip(round(length), 1, 10)),
                until_level=paper and kind != "mixed",
            )
        )
    return result
