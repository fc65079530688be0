import math

import numpy as np
from optuna.storages import InMemoryStorage

from fluxml.studies.spaces import load_space
from fluxml.tuning.search import Search


def most_important(seed):
    """Twenty trials whose value follows the learning rate alone, with a little noise."""
    search = Search(InMemoryStorage(), "known", load_space("estimate", "tcn", {}, None), {}, "tpe", seed)
    for noise in np.random.default_rng(seed).normal(0, 0.02, 20):
        proposal = search.propose(search.count)
        search.finish(
            proposal, "COMPLETE", math.log10(proposal.point["learning_rate"] / 0.003) ** 2 + noise, {}
        )
    importance = search.importance()
    return max(importance, key=importance.get)


def test_a_short_sweep_finds_the_setting_that_matters():
    assert [most_important(seed) for seed in range(20)].count("learning_rate") >= 17
