"""Clients for a running service."""

from classmetrics.client.calls import ServiceError, ServiceUnavailable
from classmetrics.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client", "ServiceError", "ServiceUnavailable"]
