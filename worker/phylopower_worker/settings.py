"""The settings that a worker needs, which the server shares. Each is a PHYLOPOWER_* variable."""

from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from phylopower.errors import InputError
from phylopower.library import cores
from phylopower_store.database import Database

SWEEPS_PER_LEASE = 6
LONGEST_HEARTBEAT = 5.0


class WorkerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PHYLOPOWER_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("phylopower"))
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    workers: int = Field(default_factory=lambda: min(cores(), 16), ge=0)
    lease_seconds: float = Field(default=30, ge=1)
    warm_up: bool = True
    log_format: Literal["auto", "json", "text"] = "auto"

    @classmethod
    def read(cls, **options: Any) -> Self:
        """From the environment, under any options that are not None."""
        try:
            return cls(**{key: value for key, value in options.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            variable = f"PHYLOPOWER_{fault['loc'][0]}".upper()
            raise InputError(f"{variable} cannot be '{fault['input']}'. {fault['msg']}.") from None

    @property
    def sweep_seconds(self) -> float:
        """How often lost leases are looked for."""
        return self.lease_seconds / SWEEPS_PER_LEASE

    @property
    def heartbeat_seconds(self) -> float:
        """How often a worker renews its lease or, if it is idle, looks for a task unasked."""
        return min(self.sweep_seconds, LONGEST_HEARTBEAT)

    def open_database(self) -> Database:
        if self.database_url:
            return Database(self.database_url)
        path = self.data_dir.expanduser().absolute() / "phylopower.db"
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # closing a file drops the locks that SQLite holds on it
                path.touch(mode=0o600)
        except OSError as error:
            raise InputError(
                f"Cannot keep data in '{path.parent}': {error.strerror}. "
                "Set PHYLOPOWER_DATA_DIR to another folder."
            ) from None
        return Database(URL.create("sqlite", database=str(path)))
