import httpx
import pytest
from hypothesis import HealthCheck, settings

from tests.serving import serving

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def service():
    """The service with its default settings."""
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def http(service):
    with httpx.Client(base_url=service.url, timeout=60) as client:
        yield client
