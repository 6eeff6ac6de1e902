"""Networks in OpenVINO, which serves the CPU."""

import hashlib
import os
import sys
import tempfile
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch
from platformdirs import user_cache_path

from models.arrays import Image
from models.bundle import Bundle
from models.runtime.runner import Forward, Outputs

# OpenVINO reports usage over the network as it is imported, unless this module is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

NETWORKS = Path(__file__).parents[1] / "networks"


def in_openvino(bundle: Bundle) -> Forward:
    """It uses as many threads as torch would, so `OMP_NUM_THREADS` rules both.

    Left to itself, OpenVINO takes bfloat16 where the processor has it, which moves lengths by more than 1%.
    """
    options = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(_converted(bundle), "CPU", options).create_infer_request()

    def forward(inputs: Sequence[Image]) -> list[Outputs]:
        replies = (request.infer(one[None], share_inputs=True) for one in inputs)
        return [{port.any_name: value[0] for port, value in reply.items()} for reply in replies]

    return forward


def _converted(bundle: Bundle) -> Path:
    """Converting takes seconds, so it is kept in the user's cache under a name made of all that it depends on."""
    facts = [bundle.metadata.weights_sha256, bundle.network.model_dump_json()]
    libraries = [version(name) for name in ("monai", "openvino", "torch")]
    source = [file.read_text("utf-8") for file in (Path(__file__), *sorted(NETWORKS.glob("*.py")))]
    key = hashlib.sha256("".join(facts + libraries + source).encode()).hexdigest()[:32]
    model = user_cache_path("sononode", ensure_exists=True) / f"{key}.xml"
    if not model.exists():
        with tempfile.TemporaryDirectory(dir=model.parent) as folder:
            draft = Path(folder, model.name)
            openvino.save_model(_convert(bundle), draft, compress_to_fp16=False)
            for suffix in (".bin", ".xml"):  # other workers may be looking, and the second says that both are whole
                with draft.with_suffix(suffix).open("rb") as file:
                    os.fsync(file.fileno())  # or a power cut could leave the name on a file without its weights
                draft.with_suffix(suffix).replace(model.with_suffix(suffix))
    return model


def _convert(bundle: Bundle) -> openvino.Model:
    from models.networks.weights import load_network  # MONAI takes seconds to import

    spec, network = bundle.network, load_network(bundle)
    example = torch.zeros(1, spec.input_channels, *spec.input_size[::-1])
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):  # the tracer warns that shapes are fixed
        model = openvino.convert_model(network, example_input=example, input=[tuple(example.shape)])
        for port, name in zip(model.outputs, network(example), strict=True):
            port.get_tensor().set_names({name})
    return model
