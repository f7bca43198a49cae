"""Bounds what the service holds at once: requests, and the bytes of their bodies and replies."""

import time
from collections.abc import Callable

from classmetrics.errors import ClassmetricsError, Fix, how_to_raise, past_setting, variable
from classmetrics.schemas.limits import MIB
from classmetrics.settings import Settings

SMALL = 16 * 1024  # bodies up to this size are bounded by the number of connections alone
MID_SIZED = MIB
_UNREAD_SECONDS = 2


def overloaded(cause: str, setting: str) -> ClassmetricsError:
    return past_setting("overloaded", f"{cause} Try again shortly.", setting)


def past_memory(code: str, cause: str, setting: str, *fixes: Fix) -> ClassmetricsError:
    """To raise such a setting alone would get the container killed."""
    advice = f"More memory for the service raises this limit: {variable(setting)} follows its container's, unless set."
    return ClassmetricsError(code, f"{cause} {advice}", setting=setting, fixes=fixes)


def as_advised_for(settings: Settings, error: ClassmetricsError) -> ClassmetricsError:
    """Where memory has lowered a limit, to raise its setting would take the room from other requests."""
    name = error.setting
    if name not in ("max_body_bytes", "max_report_memory_bytes") or not settings.is_short_of_memory:
        return error
    if getattr(settings, name) >= Settings.model_fields[name].default:
        return error
    return past_memory(error.code, error.cause.removesuffix(how_to_raise(name)).strip(), name, *error.fixes)


def stopping() -> ClassmetricsError:
    return ClassmetricsError("overloaded", "The service is shutting down. Try another instance.")


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.reserve = settings.mid_sized_buffered_bytes
        self.requests = 0
        self.bytes = 0
        # Replies that wait for their caller to read: since when, and how to cut each off. The longest wait is first.
        self.unread: dict[Ticket, tuple[float, Callable[[], None]]] = {}

    def admit(self) -> "Ticket":
        if self.requests >= self.settings.max_connections * 3 // 4:  # the rest are for probes
            raise overloaded("Too many requests are in flight.", "max_connections")
        self.requests += 1
        return Ticket(self)

    def cut_off_unread(self) -> bool:
        """A small request can have a large reply, so callers who do not read could otherwise lock others out."""
        for ticket, (since, cut_off) in self.unread.items():
            if time.monotonic() - since > _UNREAD_SECONDS:
                del self.unread[ticket]
                ticket.hold(0)
                cut_off()
                return True
        return False


class Ticket:
    """One request's share. Bytes are charged as they come, so that announcing a large body reserves nothing."""

    def __init__(self, admission: Admission) -> None:
        self._admission, self._held = admission, 0

    def check(self, size: int) -> None:
        budget = self._admission.settings.max_buffered_bytes
        if size > budget:
            cause = f"The request has over {budget:,} bytes in its reply. Ask for fewer classes or groups."
            raise past_memory("limit_exceeded", cause, "max_buffered_bytes")
        reserve = self._admission.reserve if size <= MID_SIZED else 0
        while size > max(budget + reserve - self._admission.bytes + self._held, SMALL):
            if not self._admission.cut_off_unread():
                cause = "Too many large bodies and replies are in flight. Try again shortly."
                raise past_memory("overloaded", cause, "max_buffered_bytes")

    def hold(self, size: int) -> None:
        """Hold this many bytes in place of those held so far."""
        self.check(size)
        self.set_held(size)

    def hold_if_free(self, size: int) -> bool:
        """For what can be done without: nobody is cut off for it, and nothing is refused."""
        is_free = self._admission.bytes - self._held + size <= self._admission.settings.max_buffered_bytes
        if is_free:
            self.set_held(size)
        return is_free

    def set_held(self, size: int) -> None:
        self._admission.bytes += size - self._held
        self._held = size

    def await_reader(self, cut_off: Callable[[], None]) -> None:
        """From now, until it is called again."""
        self._admission.unread.pop(self, None)
        self._admission.unread[self] = time.monotonic(), cut_off

    def close(self) -> None:
        self._admission.unread.pop(self, None)
        self.hold(0)
        self._admission.requests -= 1
