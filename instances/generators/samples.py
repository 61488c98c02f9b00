"""Random samples of the built-in records."""

import numpy as np

from gapless.core.data import Records
from gapless.core.errors import InputError, listed
from gapless.instances.builtin import list_instances
from gapless.instances.frames import rows_of
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_records


def sample(of: str = "nursery", share: float = 0.1, seed: int = 0) -> Records:
    """A `share` of the rows of a built-in instance, drawn without replacement."""
    known = [instance.name for instance in list_instances() if instance.kind == "records"]
    if of not in known:
        raise InputError(f"a sample must be of {listed(known, len(known))}")
    if not 0 < share <= 1:
        raise InputError("share must be above 0 and at most 1")
    whole = as_records(load(of), Reading())
    assert whole.target is not None
    count = max(1, round(share * len(whole)))
    rows = np.sort(np.random.default_rng(seed).choice(len(whole), count, replace=False))
    attributes = tuple(rows_of(column, rows) for column in whole.attributes)
    return Records(attributes, rows_of(whole.target, rows), whole.lines[rows])
