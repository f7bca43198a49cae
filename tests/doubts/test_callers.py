"""A caller who sends the same valid shape every day gets a right report every day."""

import pytest

from benchmarks.callers import CALLERS
from benchmarks.doubts import run


@pytest.mark.parametrize("caller", CALLERS, ids=lambda caller: caller.name)
def test_a_valid_caller_gets_a_right_report(caller, tmp_path):
    outcome = run(caller, 12, tmp_path)
    assert not outcome.wrong, outcome.examples
    assert caller.two_meanings or not outcome.refused, outcome.examples
