"""Bounds what the service holds at once: requests, and the bytes of their bodies and replies."""

from classmetrics.errors import ClassmetricsError, past_setting
from classmetrics.schemas.limits import MIB, exceeded
from classmetrics.settings import Settings

SMALL = 16 * 1024  # bodies up to this size are bounded by the number of connections alone
MID_SIZED = MIB
_KEPT_FOR_MID_SIZED = 32 * MIB


def overloaded(cause: str, setting: str) -> ClassmetricsError:
    return past_setting("overloaded", f"{cause} Try again shortly.", setting)


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.requests = 0
        self.bytes = 0

    def admit(self) -> "Ticket":
        if self.requests >= self.settings.max_connections * 3 // 4:  # the rest are for probes
            raise overloaded("Too many requests are in flight.", "max_connections")
        self.requests += 1
        return Ticket(self)


class Ticket:
    """One request's share. Bytes are charged as they come, so that announcing a large body reserves nothing."""

    def __init__(self, admission: Admission) -> None:
        self._admission, self._held = admission, 0

    def check(self, size: int) -> None:
        budget = self._admission.settings.max_buffered_bytes
        if size > budget:
            raise exceeded("max_buffered_bytes", budget, "bytes in its reply", "Ask for fewer classes or groups.")
        reserve = _KEPT_FOR_MID_SIZED if size <= MID_SIZED else 0
        room = budget + reserve - self._admission.bytes + self._held
        if size > max(room, SMALL):
            raise overloaded("Too many large bodies and replies are in flight.", "max_buffered_bytes")

    def hold(self, size: int) -> None:
        """Hold this many bytes in place of those held so far."""
        self.check(size)
        self._admission.bytes += size - self._held
        self._held = size

    def close(self) -> None:
        self.hold(0)
        self._admission.requests -= 1
