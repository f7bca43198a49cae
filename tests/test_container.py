import pytest

from classmetrics import container

V1_NO_LIMIT = 9223372036854771712


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        pytest.param("0::/\n", {"memory.max": 512}, 512, id="v2, in a namespace"),
        pytest.param("0::/\n", {"memory.max": "max"}, None, id="v2, no limit"),
        pytest.param("0::/a/b:c\n", {"a/b:c/memory.max": 512, "a/memory.max": 900}, 512, id="v2, its own"),
        pytest.param("0::/a/b\n", {"a/b/memory.max": "max", "a/memory.max": 900}, 900, id="v2, its parent's"),
        pytest.param("0::/a\n", {"b/memory.max": 512}, None, id="v2, another group's"),
        pytest.param("4:memory:/docker/x\n0::/\n", {"memory/memory.limit_in_bytes": 512}, 512, id="v1, at the top"),
        pytest.param(
            "5:cpu:/b\n4:memory:/a\n",
            {"memory/a/memory.limit_in_bytes": 512, "memory/b/memory.limit_in_bytes": 1},
            512,
            id="v1, its own",
        ),
        pytest.param("4:memory:/\n", {"memory/memory.limit_in_bytes": V1_NO_LIMIT}, None, id="v1, no limit"),
        pytest.param(None, {}, None, id="not Linux"),
    ],
)
def test_the_memory_limit(monkeypatch, tmp_path, groups, files, limit):
    contents = {f"sys/fs/cgroup/{name}": f"{value}\n" for name, value in files.items()}
    for name, content in (contents | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(container, "ROOT", tmp_path)
    assert container.memory_limit() == limit
