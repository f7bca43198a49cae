"""Settings, from `CLASSMETRICS_*` variables."""

import os
import sys
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)

from classmetrics import container
from classmetrics.errors import invalid, suggest, variable
from classmetrics.schemas.limits import MIB, Limits

PREFIX = variable("")
# The command line's key, and what Kubernetes sets for a Service of this name.
_NOT_SETTINGS = (variable("token"), variable("service_"), variable("port_"))
_FULL_SIZE = 2048 * MIB  # the memory that the defaults are made for
_SERVER_BYTES = 128 * MIB  # its own objects, and the libraries that all the processes share
_LEAST_WORKER_BYTES = 128 * MIB
_ROOM_FOR_TWO_WORKERS = 800 * MIB
_LEAST_CONNECTIONS = 128
_Loaded = TypeVar("_Loaded", bound=Limits)


class Settings(Limits):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", defer_build=True)

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.")
    root_path: str = Field(
        "", pattern=r"^(/[\w.~-]+)*$", description="The path prefix behind a proxy, such as `/metrics-api`."
    )
    api_keys: list[SecretStr] = Field(
        [], description="Comma-separated keys. If set, `/v1` needs one as a bearer token."
    )
    cors_origins: list[str] = Field([], description="Comma-separated origins whose pages may call the service.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`warning` leaves out the line for each request."
    )
    memory_bytes: PositiveInt | None = Field(
        None, description="Memory for the whole service. By default, the container's limit."
    )
    workers: PositiveInt = Field(2, description="Processes for large requests. One more is kept for mid-sized ones.")
    work_memory_bytes: PositiveInt = Field(1280 * MIB, description="Memory that those processes may use together.")
    worker_idle_seconds: PositiveFloat = Field(300, description="Time that a worker waits for a job before it stops.")
    work_timeout_seconds: PositiveFloat = Field(60, description="Time that a worker may spend on one request.")
    max_queue: NonNegativeInt = Field(32, description="Requests that may wait for each kind of worker.")
    queue_timeout_seconds: PositiveFloat = Field(10, description="Time that one may wait.")
    max_buffered_bytes: PositiveInt = Field(192 * MIB, description="Bytes of all large bodies and replies in flight.")
    max_connections: int = Field(
        512, ge=8, description="Open connections. Three quarters of them may be requests to `/v1`."
    )
    keep_alive_seconds: PositiveInt = Field(
        75, description="Time that an idle connection stays open. It must be longer than the proxy's own."
    )
    stall_timeout_seconds: PositiveFloat = Field(
        10, description="Time that a request's head may take, or its body pause."
    )
    transfer_timeout_seconds: PositiveFloat = Field(120, description="Time for a whole body or reply to travel.")
    shutdown_delay_seconds: NonNegativeInt = Field(
        0, description="Time from SIGTERM, with `/readyz` failing, until the port closes."
    )
    shutdown_timeout_seconds: PositiveInt = Field(25, description="Time after that for accepted requests to finish.")

    @field_validator("api_keys", "cors_origins", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        items = [item.strip() for item in value.split(",")]
        # An empty secret must not quietly open the service.
        if not all(items):
            raise ValueError("it is set, but is or holds an empty item; unset it to turn it off")
        return items

    @property
    def is_short_of_memory(self) -> bool:
        return (self.memory_bytes or _FULL_SIZE) < _FULL_SIZE

    @property
    def mid_sized_memory_bytes(self) -> int:
        """For the worker that is kept for mid-sized requests."""
        return max(self.shrunk(256 * MIB), 80 * MIB)

    @property
    def mid_sized_buffered_bytes(self) -> int:
        """For their bodies and replies, once large ones have used up `max_buffered_bytes`."""
        return self.shrunk(32 * MIB)

    @property
    def most_memory_bytes(self) -> int:
        """What the service may come to hold. Buffers count twice, for their gaps and for what connections hold."""
        return _SERVER_BYTES + 2 * self.max_buffered_bytes + self.mid_sized_memory_bytes + self.work_memory_bytes

    def shrunk(self, default: int) -> int:
        """In proportion, if there is less memory than the defaults are made for."""
        return default * min(self.memory_bytes or _FULL_SIZE, _FULL_SIZE) // _FULL_SIZE


def load_settings(**overrides: object) -> Settings:
    known = list(map(variable, Settings.model_fields))
    for name in os.environ:
        # A mistyped CLASSMETRICS_API_KEYS would leave the service open.
        if name.startswith(PREFIX) and name not in known and not name.startswith(_NOT_SETTINGS):
            raise invalid(f"{name} is not a setting.{suggest(name, known)}")
    settings = _load(Settings, overrides)
    if memory := settings.memory_bytes or container.memory_limit():
        settings = _fitted(settings, memory)
    if settings.max_buffered_bytes < settings.max_body_bytes:
        raise invalid(
            f"{PREFIX}MAX_BUFFERED_BYTES must be at least {PREFIX}MAX_BODY_BYTES, or the largest body could never "
            "come in."
        )
    if settings.work_memory_bytes < settings.workers * _LEAST_WORKER_BYTES:
        raise invalid(
            f"{PREFIX}WORK_MEMORY_BYTES must be at least {_LEAST_WORKER_BYTES:,} for each of {PREFIX}WORKERS."
        )
    return settings


def _fitted(settings: Settings, memory: int) -> Settings:
    """Sizes what is not set to the memory, around what is. At 2 GiB, that gives the defaults."""
    given = {name: getattr(settings, name) for name in settings.model_fields_set}

    def choose(**chosen: int) -> Settings:
        return settings.model_copy(update=chosen | given)

    buffered = max(memory // 16, (memory - 512 * MIB) // 8)  # a small instance needs the room for its one worker
    settings = choose(memory_bytes=memory, max_buffered_bytes=max(buffered, given.get("max_body_bytes", 1)))
    settings = choose(max_body_bytes=min(settings.max_body_bytes, settings.max_buffered_bytes))
    # Each connection may have read a third of a MiB before its request can be refused.
    settings = choose(max_connections=max(settings.shrunk(settings.max_connections), _LEAST_CONNECTIONS))
    left = memory - (settings.most_memory_bytes - settings.work_memory_bytes)
    settings = choose(work_memory_bytes=max(left, given.get("workers", 1) * _LEAST_WORKER_BYTES))
    # The other half is for the rows that the report is made of.
    settings = choose(max_report_memory_bytes=min(settings.max_report_memory_bytes, settings.work_memory_bytes // 2))
    return choose(workers=2 if settings.work_memory_bytes >= _ROOM_FOR_TWO_WORKERS else 1)


@cache
def local_limits() -> Limits:
    """Local data has no limit on bytes or values. The others still catch an id column sent as labels."""
    unlimited = "max_body_bytes", "max_values", "max_rich_values", "max_report_memory_bytes"
    return _load(Limits, dict.fromkeys(unlimited, sys.maxsize))


def _load(model: type[_Loaded], overrides: dict[str, Any]) -> _Loaded:
    variables = {name.upper(): value for name, value in os.environ.items()}
    given = {name: variables[variable(name)] for name in model.model_fields if variable(name) in variables}
    try:
        return model.model_validate(given | overrides)
    except ValidationError as error:
        # The value stays out of the message, because it may be a key.
        faults = (f"{variable(str(fault['loc'][0]))}: {fault['msg']}." for fault in error.errors())
        raise invalid(" ".join(faults)) from None
