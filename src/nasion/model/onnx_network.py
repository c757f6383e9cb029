"""Runs an exported network on one CPU thread."""

import os
from pathlib import Path

from nasion.core.errors import ReadError
from nasion.core.types import Array


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        # ONNX Runtime reports usage to its makers unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # The runtime's errors share no narrower base class.
            raise ReadError(f"{path}: this network cannot be loaded ({error}); copy the model again") from error

    def __call__(self, batch: Array) -> Array:
        return self._session.run(None, {"input": batch.astype("float32", copy=False)})[0]
