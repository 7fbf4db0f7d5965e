"""Changing the state from outside: a command asks the running daemon, or takes its lock if none runs."""

import http.client
import json
import os
from abc import abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, StringConstraints

from daemon.config.settings import Config
from daemon.errors import UserError
from daemon.store.database import Store, StoreBusyError, Transaction, reading

Person = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Cause = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]

_ADDRESS_FILE = "daemon.json"
_PATIENCE = 120  # seconds; the daemon may be in the middle of a long write


class Action(BaseModel):
    """One change of state. The daemon takes each as JSON at `POST /api/<path>`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    path: ClassVar[str]

    @abstractmethod
    def apply(self, tx: Transaction, config: Config) -> str:
        """Make the change and say what was done, or raise UserError."""


class Address(BaseModel):
    """Where the running daemon listens. Whoever can read the state folder's copy may act on it."""

    host: str
    port: int
    token: str

    def leave_in(self, state_dir: Path) -> None:
        path = state_dir / _ADDRESS_FILE
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(self.model_dump_json())


def perform(config: Config, action: Action) -> str:
    with reading(config.state_dir):  # refuses a missing store, which a command should not create
        pass
    try:
        store = Store(config.state_dir, publishing=config.mqtt is not None)
    except StoreBusyError:
        return ask(config.state_dir, action.path, action.model_dump_json())["message"]
    with closing(store), store.writing() as tx:
        return action.apply(tx, config)


def ask(state_dir: Path, path: str, body: str | None = None, *, patience: float = _PATIENCE) -> dict:
    """GET `/api/<path>` from the running daemon, or POST `body` to it."""
    try:
        address = Address.model_validate_json((state_dir / _ADDRESS_FILE).read_bytes())
        headers = {"Authorization": f"Bearer {address.token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection(address.host, address.port, timeout=patience)) as link:
            link.request("GET" if body is None else "POST", f"/api/{path}", body and body.encode(), headers)
            response = link.getresponse()
            answer = json.load(response)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(f"the daemon that uses {state_dir} does not answer: {error}") from error
    if response.status != http.client.OK:
        raise UserError(str(answer["detail"]))
    return answer
