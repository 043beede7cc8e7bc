"""The state folder: installed bundles, their trials and the record of both. Anyone reads; the lock's holder writes."""

import copy
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from edge_eyes.device import state_dir
from edge_eyes.errors import ModelError
from edge_eyes.files import create, sync, try_lock
from edge_eyes.models.bundle import Bundle, load_bundle, save_bundle
from edge_eyes.updates.state import Installed, State, UpdateError, digest_of, read_state, write_state
from edge_eyes.updates.trial import LOG_NAME, judge


class Store:
    def __init__(self) -> None:
        self.folder = state_dir()
        self.models = self.folder / "models"
        self.trials = self.folder / "trials"
        self.staging = self.folder / "staging.edge-eyes"  # emptied without a look, so no name that a user might choose
        self.metadata = self.folder / "metadata"

    def read(self) -> State:
        """The record, with the verdicts of finished trials applied whether or not they have been saved."""
        state = read_state(self.folder)
        self.settle(state)
        return state

    def has_unsaved_verdict(self) -> bool:
        recorded = read_state(self.folder).methods.values()
        return [slots.installed for slots in recorded] != [slots.installed for slots in self.read().methods.values()]

    def settle(self, state: State) -> None:
        for slots in state.methods.values():
            for model in [model for model in slots.installed if not model.proven]:
                verdict = judge(self.trials, model.digest)
                model.proven = verdict.passed
                if verdict.failure:
                    slots.go_back_from(model, "crashed", f"tracking crashed during its trial: {verdict.failure}")

    def path(self, method: str, model: Installed) -> Path:
        return self.models / f"{method}-{model.version}-{model.digest[:12]}"

    def load(self, method: str, model: Installed) -> Bundle:
        bundle = load_bundle(self.path(method, model))
        if digest_of(bundle) != model.digest:
            raise ModelError(f"{bundle.path} has changed since it was installed")
        return bundle

    def is_whole(self, method: str, model: Installed) -> bool:
        try:
            self.load(method, model)
        except ModelError:
            return False
        return True

    @contextmanager
    def locked(self, patience: float = 1.0) -> Iterator[State]:
        """Gives the record to change and `save`, after clearing up what an interrupted holder left."""
        lock = self._open_lock()
        try:
            deadline = time.monotonic() + patience
            while not try_lock(lock):
                if time.monotonic() >= deadline:
                    raise UpdateError("another update is running; try again when it has finished")
                time.sleep(0.05)
            state = self.read()
            self._forget_damaged(state)
            with suppress(OSError):  # a full disk is reported by the step that needs the room
                self.save(state)
            yield state
        finally:
            os.close(lock)

    def save(self, state: State) -> None:
        """Write the record, then delete the models that it no longer names, and nothing that it never named."""
        shutil.rmtree(self.staging, ignore_errors=True)
        earlier = self._folders(read_state(self.folder))
        write_state(self.folder, state)
        for folder in earlier - self._folders(state):
            shutil.rmtree(folder, ignore_errors=True)
        on_trial = {model.digest for slots in state.methods.values() for model in slots.installed if not model.proven}
        for log in self.trials.glob("*"):
            if (name := LOG_NAME.fullmatch(log.name)) and name[1] not in on_trial:
                with suppress(OSError):
                    log.unlink()

    def _folders(self, state: State) -> set[Path]:
        return {self.path(method, model) for method, slots in state.methods.items() for model in slots.installed}

    def install(self, state: State, bundle: Bundle, source: Literal["repository", "local"]) -> None:
        """Stage, sync, self-test and switch. Raises ModelError for a bad bundle, and otherwise may be tried again."""
        from edge_eyes.updates import selftest

        model = Installed(bundle.version, digest_of(bundle), source)
        staged, final = self.staging / "bundle", self.path(bundle.method, model)
        try:
            save_bundle(staged, bundle.method, bundle.version, bundle.settings, bundle.files)
            sync(*staged.iterdir(), staged)
            selftest.self_test(staged)
            self.models.mkdir(exist_ok=True)
            self.trials.mkdir(exist_ok=True)
            if not self.is_whole(bundle.method, model):
                shutil.rmtree(final, ignore_errors=True)
                staged.rename(final)
                sync(self.models, self.folder)
        finally:
            shutil.rmtree(self.staging, ignore_errors=True)
        self.settle(state)  # the running model's trial may have ended meanwhile
        switched = copy.deepcopy(state)
        switched.methods[bundle.method].add(model)
        self.save(switched)  # first, so that `state` stays true if this fails
        state.methods[bundle.method].add(model)

    def roll_back(self, state: State, method: str, to_builtin: bool = False) -> None:
        """Go back one model, or all of them. Raises UpdateError if the built-in one is active."""
        slots = state.methods[method]
        if not slots.installed:
            raise UpdateError(f"there is nothing to roll back: {method} runs its built-in model")
        for model in slots.installed[:] if to_builtin else slots.installed[-1:]:
            slots.go_back_from(model, "rolled back", "the administrator rolled it back")
        slots.passed_over = slots.reached
        self.save(state)

    def _open_lock(self) -> int:
        path = self.folder / "lock"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.close(create(path, 0o600))
            return os.open(path, os.O_RDWR)
        except PermissionError as error:
            raise UpdateError(f"{self.folder} belongs to another user: run this with sudo") from error

    def _forget_damaged(self, state: State) -> None:
        """Damage on the disk is not the release's fault, so the next update may fetch it again."""
        for method, slots in state.methods.items():
            whole = [model for model in slots.installed if self.is_whole(method, model)]
            if whole[-1:] != slots.installed[-1:]:
                slots.passed_over = []
            slots.installed = whole
