import math

import pytest

from gapless.core import cgroups
from gapless.core.budget import available_cores, default_memory_limit


@pytest.fixture
def inside(tmp_path, monkeypatch):
    def place(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    def forget():
        default_memory_limit.cache_clear()
        cgroups.core_cap.cache_clear()

    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    forget()
    yield place
    forget()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "500000000"}),
        ("0::/job/step", {"job/memory.max": "500000000", "job/step/memory.max": "max"}),
        ("4:memory:/job\n1:cpu:/", {"memory/job/memory.limit_in_bytes": "500000000"}),
        # A container sees the host's path, but has its own group mounted at the top.
        ("4:memory:/docker/1f", {"memory/memory.limit_in_bytes": "500000000"}),
    ],
)
def test_the_default_memory_limit_is_a_share_of_the_cap(inside, membership, files):
    inside(membership, files)
    assert default_memory_limit() == 400_000_000


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"cpu.max": "50000 100000"}),
        (
            "1:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
        ),
    ],
)
def test_the_default_workers_heed_a_quota(inside, membership, files):
    inside(membership, files)
    assert (cgroups.core_cap(), available_cores()) == (0.5, 1)


def test_no_cap_is_no_limit(inside):
    assert cgroups.memory_cap() == math.inf
    inside("0::/", {"memory.max": "max", "cpu.max": "max 100000"})
    assert cgroups.memory_cap() == cgroups.core_cap() == math.inf
