from collections import Counter

import numpy as np
import pytest

from gapless.heuristics.hierarchy.row_hashes import repeated


@pytest.mark.parametrize(
    ("count", "highest"), [(0, 1), (1, 1), (9, 4), (5000, 10**5), (9000, 2**32)]
)
def test_finds_exactly_the_hashes_that_repeat(count, highest):
    random = np.random.default_rng(count)
    hashes = random.integers(highest, size=count, dtype=np.uint32)
    hashes = random.permutation(np.concatenate([hashes, hashes[: count // 50]]))
    counts = Counter(hashes.tolist())
    assert repeated(hashes).tolist() == [i for i, h in enumerate(hashes.tolist()) if counts[h] > 1]
