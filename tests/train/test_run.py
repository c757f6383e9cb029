import itertools

import pytest
import torch

from nasion.core.errors import TrainingError
from nasion.train import run as loop
from nasion.train.run import Options, Run, Stage, muon_and_adam


class KilledError(Exception):
    pass


def train(folder, *, fault=None, at=25, steps=20, until_level=False, **options):
    """Two stages of a small regression. `fault` is applied to the loss of one step."""
    run = Run(folder, Options(**options), {"steps": steps})
    network = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
    calls = itertools.count(1)

    def loss(rng):
        inputs = torch.tensor(rng.normal(size=(16, 32)), dtype=torch.float32)
        value = (network(inputs) - inputs[:, :1]).square().mean()
        return fault(value) if next(calls) == at and fault else value

    stages = [
        Stage(
            name,
            steps,
            loss,
            lambda: muon_and_adam(network.parameters(), 0.01),
            lambda: {"flat": 1.0},
            until_level=until_level,
        )
        for name in "ab"
    ]
    run.fit("toy", network, stages)
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()]), next(calls) - 1


def kill(_):
    raise KilledError


@pytest.fixture
def eager_checkpoints(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)


@pytest.mark.parametrize("at", [7, 21, 33])
def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, eager_checkpoints, at):
    with pytest.raises(KilledError):
        train(tmp_path / "broken", fault=kill, at=at)
    resumed, steps = train(tmp_path / "broken", resume=True)
    assert torch.equal(resumed, train(tmp_path / "whole")[0])
    assert steps <= 42 - at


def test_divergence_is_an_error_and_leaves_a_good_checkpoint(tmp_path, eager_checkpoints):
    with pytest.raises(TrainingError, match=r"diverged at step 5 of 'b'.*last good checkpoint"):
        train(tmp_path, fault=lambda loss: loss * torch.nan)
    assert train(tmp_path, resume=True)[0].isfinite().all()


def test_the_seed_decides_the_result(tmp_path):
    assert not torch.equal(train(tmp_path / "a")[0], train(tmp_path / "b", seed=1)[0])


def test_an_earlier_training_is_neither_overwritten_nor_resumed_with_other_settings(tmp_path):
    train(tmp_path)
    with pytest.raises(TrainingError, match="add --resume"):
        train(tmp_path)
    with pytest.raises(TrainingError, match="other steps, seed"):
        train(tmp_path, resume=True, steps=3, seed=4)


def test_stages_end_when_time_is_up_or_their_loss_levels_off(tmp_path):
    assert train(tmp_path / "late", steps=10**9, minutes=0)[1] == 2
    assert train(tmp_path / "level", steps=100, until_level=True)[1] == 40


def test_a_device_that_is_not_there_is_named(tmp_path):
    with pytest.raises(TrainingError, match="no device 'abacus'"):
        train(tmp_path, device="abacus")
