"""Hierarchies of format 1 hold dates and short floats in other spellings, and still match them."""

import numpy as np
import pandas as pd
import pytest

import gapless

DAYS = pd.to_datetime(["2020-01-01", "2020-02-01"])
# The cells of a frame, and the labels that release 0.1 saved for them.
SAVED = [
    (DAYS, ["2020-01-01 00:00:00", "2020-02-01 00:00:00"]),
    (DAYS.tz_localize("Europe/Paris"), ["2020-01-01 00:00:00+01:00", "2020-02-01 00:00:00+01:00"]),
    (np.array([DAYS[0], "never"], dtype=object), ["2020-01-01 00:00:00", "never"]),
    (np.float32([0.1, 2.7]), [0.10000000149011612, 2.700000047683716]),
    (np.float32([1000000.1, 3.3e10]), [1000000.125, 32999999488.0]),
    (np.float16([0.1, 2.7]), [0.0999755859375, 2.69921875]),
]


@pytest.mark.parametrize(("cells", "labels"), SAVED)
def test_they_predict_as_they_did(cells, labels):
    attribute = {"name": "a", "values": labels, "ordered": False, "usual": labels[1]}
    concept = {"name": "y", "values": ["p", "q"], "ordered": False, "inputs": ["a"]}
    concept |= {"function": None, "table": ["p", "q"]}
    model = gapless.Hierarchy.from_dict(
        {"format": 1, "attributes": [attribute], "concepts": [concept]}
    )
    notes = []
    assert model.predict(pd.DataFrame({"a": cells}), notes=notes).tolist() == ["p", "q"]
    assert not notes
