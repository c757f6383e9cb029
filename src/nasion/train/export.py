"""Networks as ONNX files, which run without PyTorch."""

import copy
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from nasion.io import atomic_write


def export(network: nn.Module, example: Tensor, path: Path, *, free_axes: tuple[int, ...] = (0,)) -> None:
    """Write a network of one input, whose `free_axes` may have any length. Weights are stored as float16."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter warns of its own internals.
        program = torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            (example,),
            input_names=["input"],
            dynamic_shapes=(dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC),),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, and so the paths of whoever trained the network.
    noted: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for item in noted:
        del item.metadata_props[:]
    for stored in graph.initializer:
        values, name = numpy_helper.to_array(stored), stored.name
        if values.dtype == np.float32 and values.size > 1000:
            stored.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT))
    with atomic_write(path) as temporary:
        onnx.save(model, temporary)
