"""A job's state at the end of an epoch, from which it goes on exactly as if it had never stopped."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors
import torch
from torch import Tensor

from tailfold.compute.devices import best_device
from tailfold.compute.files import atomic, write_arrays
from tailfold.members.neural.stepper import Stepper

Epoch = dict[str, float]


@dataclass
class History:
    curve: list[Epoch] = field(default_factory=list)
    kept_epoch: int = 0
    kept_state: dict[str, Tensor] = field(default_factory=dict)


def save_checkpoint(path: Path, stepper: Stepper, history: History, random: np.random.Generator) -> None:
    moments = stepper.optimizer.state_dict()["state"]
    parts = {
        "weights": stepper.network.learnt_state(),
        "kept": history.kept_state,
        "moments": {f"{number}/{name}": value for number, own in moments.items() for name, value in own.items()},
        "random": {"cpu": torch.get_rng_state()},
    }
    if (device := best_device()).type != "cpu":
        parts["random"]["device"] = torch.get_device_module(device).get_rng_state(device)
    notes = {
        "step": stepper.step,
        "parts": stepper.parts,
        "scaler": stepper.scaler.state_dict(),
        "curve": history.curve,
        "kept_epoch": history.kept_epoch,
        "random": random.bit_generator.state,
    }
    arrays = {f"{part}/{name}": value.cpu().numpy() for part, own in parts.items() for name, value in own.items()}
    with atomic(path) as scratch:
        write_arrays(scratch, arrays, notes)


def resume(path: Path, stepper: Stepper, random: np.random.Generator) -> History:
    """With no checkpoint, or a truncated one, the job starts from the beginning."""
    parts: dict[str, dict[str, Tensor]] = {"weights": {}, "kept": {}, "moments": {}, "random": {}}
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
            for key in file.offset_keys():
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key).clone()
    except (FileNotFoundError, safetensors.SafetensorError):
        return History()
    stepper.network.restore(parts["weights"])
    moments: dict[int, dict[str, Tensor]] = {}
    for key, value in parts["moments"].items():
        number, name = key.split("/")
        moments.setdefault(int(number), {})[name] = value
    stepper.optimizer.load_state_dict({**stepper.optimizer.state_dict(), "state": moments})
    stepper.scaler.load_state_dict(notes["scaler"])
    stepper.step, stepper.parts = notes["step"], notes["parts"]
    torch.set_rng_state(parts["random"]["cpu"])
    if (device := best_device()).type != "cpu":
        torch.get_device_module(device).set_rng_state(parts["random"]["device"], device)
    random.bit_generator.state = notes["random"]
    return History(notes["curve"], notes["kept_epoch"], parts["kept"])
