"""Per-class and averaged classification metrics, in process or over HTTP."""

# Nothing is imported here, not even typing: the command line cannot catch a crash until this file has run.
TYPE_CHECKING = False

# Each name loads at its first use (PEP 562), so the command line starts at once, and only a client loads httpx.
_MODULE_OF = {
    "Accumulator": "accumulator",
    "AsyncClient": "client",
    "ClassmetricsError": "errors",
    "Client": "client",
    "Fix": "errors",
    "Leaderboard": "leaderboard",
    "Report": "report",
    "ServiceError": "client",
    "ServiceUnavailable": "client",
    "compare": "library",
    "compare_files": "library",
    "evaluate": "library",
    "evaluate_files": "library",
    "merge_counts": "report",
    "scorer": "scoring",
}

if TYPE_CHECKING:
    from classmetrics.accumulator import Accumulator as Accumulator
    from classmetrics.client import AsyncClient as AsyncClient
    from classmetrics.client import Client as Client
    from classmetrics.client import ServiceError as ServiceError
    from classmetrics.client import ServiceUnavailable as ServiceUnavailable
    from classmetrics.errors import ClassmetricsError as ClassmetricsError
    from classmetrics.errors import Fix as Fix
    from classmetrics.leaderboard import Leaderboard as Leaderboard
    from classmetrics.library import compare as compare
    from classmetrics.library import compare_files as compare_files
    from classmetrics.library import evaluate as evaluate
    from classmetrics.library import evaluate_files as evaluate_files
    from classmetrics.report import Report as Report
    from classmetrics.report import merge_counts as merge_counts
    from classmetrics.scoring import scorer as scorer
else:  # hidden from type checkers, which would then accept any name
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
