"""What a result must say, given the optimum by brute force. None stands for infeasible."""

import pytest


def assert_proves(result, optimum):
    assert result.status == ("infeasible" if optimum is None else "optimal"), result.status
    assert result.value == pytest.approx(optimum, abs=1e-9), (result.value, optimum)
