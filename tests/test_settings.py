import re

import pytest

from classmetrics import container
from classmetrics.schemas.limits import MIB
from classmetrics.settings import Settings, load_settings
from tests.helpers import refused
from tests.serving import ROOT


@pytest.fixture(autouse=True)
def no_container(monkeypatch, tmp_path):
    monkeypatch.setattr(container, "ROOT", tmp_path)


@pytest.fixture
def in_container(monkeypatch):
    def load(mib, **given):
        monkeypatch.setattr(container, "memory_limit", lambda: mib * MIB)
        for name, value in given.items():
            monkeypatch.setenv(f"CLASSMETRICS_{name.upper()}", str(value))
        return load_settings()

    return load


@pytest.mark.parametrize(
    ("name", "value", "phrase"),
    [
        ("MAX_CLASSES", "many", "CLASSMETRICS_MAX_CLASSES"),
        ("WORKERS", "0", "CLASSMETRICS_WORKERS"),
        ("WORKERS", "16", "CLASSMETRICS_WORK_MEMORY_BYTES"),
        ("ROOT_PATH", "scores/", "CLASSMETRICS_ROOT_PATH"),
        ("API_KEYS", "", "empty"),
        ("API_KEY", "secret", "Did you mean CLASSMETRICS_API_KEYS?"),
        ("MAX_BODY_BYTES", "1000000000", "CLASSMETRICS_MAX_BUFFERED_BYTES"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, phrase):
    monkeypatch.setenv(f"CLASSMETRICS_{name}", value)
    with refused("invalid_request", phrase):
        load_settings()


def test_flags_win_over_variables(monkeypatch):
    monkeypatch.setenv("CLASSMETRICS_PORT", "1")
    assert (load_settings().port, load_settings(port=2).port) == (1, 2)


def test_a_key_in_small_letters_still_guards_the_service(monkeypatch):
    monkeypatch.setenv("classmetrics_api_keys", "a,b")
    assert len(load_settings().api_keys) == 2


def test_the_defaults_are_those_of_no_limit_and_of_two_gibibytes(in_container):
    assert load_settings() == Settings()
    assert in_container(2048).model_dump() == Settings(memory_bytes=2048 * MIB).model_dump()


@pytest.mark.parametrize("mib", [400, 512, 700, 1024, 1536, 2048, 8192])
def test_the_sizes_use_the_containers_memory_and_no_more(in_container, mib):
    assert in_container(mib).most_memory_bytes == mib * MIB


def test_the_operations_page_gives_the_sizes(in_container):
    rows = re.findall(r"^\| ([\d,]+) MiB (\|.*)", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    assert len(rows) == 4
    for mib, cells in rows:
        settings = in_container(int(mib.replace(",", "")))
        sizes = ("work_memory_bytes", "mid_sized_memory_bytes", "max_buffered_bytes", "max_body_bytes")
        in_mib = " | ".join(f"{getattr(settings, name) // MIB:,} MiB" for name in sizes)
        assert cells == f"| {settings.workers} | {in_mib} | {settings.max_connections} |"


@pytest.mark.parametrize(
    "given",
    [
        {"workers": 3},
        {"work_memory_bytes": 4096 * MIB},
        {"max_body_bytes": 192 * MIB},
        {"max_buffered_bytes": 64 * MIB},
        {"max_connections": 2000},
        {"memory_bytes": 1024 * MIB},
    ],
)
@pytest.mark.parametrize("mib", [128, 512, 4096])
def test_what_is_set_is_kept_in_any_container(in_container, mib, given):
    assert in_container(mib, **given).model_dump(include=set(given)) == given


def test_the_other_sizes_make_room_for_one_that_is_set(in_container):
    settings = in_container(1024, max_body_bytes=128 * MIB)
    assert (settings.max_buffered_bytes, settings.most_memory_bytes) == (128 * MIB, 1024 * MIB)


def test_the_operations_page_lists_every_setting():
    listed = re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
