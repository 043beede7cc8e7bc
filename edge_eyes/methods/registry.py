"""Turns the user's choice of method and model into a bundle, and a bundle into a method."""

import functools
import os
from pathlib import Path
from typing import Protocol

from edge_eyes.errors import InputError, ModelError
from edge_eyes.models.bundle import METHODS, Bundle, builtin_path, load_bundle
from edge_eyes.picture import Picture
from edge_eyes.results import Box, Point

Model = Bundle | str | os.PathLike[str]


class BoxMethod(Protocol):
    """A method that finds the pupils in a face box, and knows nothing else."""

    needs_colour: bool

    def pupils(self, picture: Picture, box: Box) -> tuple[Point, Point] | None: ...


def choose_bundle(method: str | None, model: Model | None) -> Bundle:
    """`model` is a bundle, its folder or the name of a built-in one. Without a method, the model's own is meant."""
    if method is not None and method not in METHODS:
        raise InputError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    if model is None:
        return builtin_bundle(method or "cascade")
    if isinstance(model, Bundle):
        bundle = model
    elif not Path(model).exists() and Path(model).name == str(model) and builtin_path(str(model)).is_dir():
        bundle = builtin_bundle(str(model))
    else:
        bundle = load_bundle(model)
    if method not in (None, bundle.method):
        raise ModelError(f"{bundle.path} is a model for {bundle.method}, not for {method}")
    return bundle


@functools.cache
def builtin_bundle(name: str) -> Bundle:
    return load_bundle(builtin_path(name))


def box_method(bundle: Bundle) -> BoxMethod | None:
    if bundle.method == "clued":
        from edge_eyes.methods.clued.method import Clued

        return Clued(bundle)
    if bundle.method == "dct-mlp":
        from edge_eyes.methods.dct_mlp.method import DctMlp

        return DctMlp(bundle)
    return None
