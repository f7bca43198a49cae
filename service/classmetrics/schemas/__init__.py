"""The contract, as Pydantic models. The OpenAPI spec and the command line come from these."""
