import pytest

from gapless.core.errors import InputError
from gapless.instances.generators.hierarchy import planted_hierarchy, planted_truth


def test_a_share_of_the_rows_is_drawn_and_a_share_of_those_spoiled():
    records = planted_hierarchy(5, 4, share=0.5, noise=0.25, seed=3)
    assert len({tuple(row) for row in records.codes().tolist()}) == len(records) == 512
    assert (
        planted_truth(5, 4, seed=3).classify(records.codes()) != records.target.codes
    ).sum() == 128


@pytest.mark.parametrize(
    "options", [{"attributes": 1}, {"attributes": 30}, {"share": 0}, {"noise": 2}]
)
def test_impossible_sizes_are_refused(options):
    with pytest.raises(InputError):
        planted_hierarchy(**options)
