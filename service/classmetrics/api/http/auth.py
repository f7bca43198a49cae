"""API keys."""

import hashlib
import hmac

from pydantic import SecretStr

from classmetrics.errors import ClassmetricsError


class Keys:
    def __init__(self, keys: list[SecretStr]) -> None:
        self._digests = [_digest(key.get_secret_value().encode()) for key in keys]

    def check(self, authorization: str) -> None:
        """With no keys set, everyone may call."""
        if not self._digests:
            return
        scheme, _, token = authorization.partition(" ")
        given = _digest(token.strip().encode("latin-1"))
        matches = [hmac.compare_digest(given, digest) for digest in self._digests]
        if not any(matches) or scheme.lower() != "bearer":
            cause = "The API key is not valid." if token else "This service needs an API key."
            raise ClassmetricsError("unauthorized", f'{cause} Send it in the header "Authorization: Bearer <key>".')


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()  # of one length, so that timing tells nothing of a key's
