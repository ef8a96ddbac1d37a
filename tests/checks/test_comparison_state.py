"""`membership` and `drift`, with the batches and the merging in the test's hands."""

import random
from functools import partial
from itertools import product

import polars as pl
import pytest

from populations import census, noisy, notes, saved
from synthsieve.checks.base import Setup
from synthsieve.checks.drift.check import DriftCheck
from synthsieve.checks.drift.options import DriftOptions
from synthsieve.checks.membership.check import MembershipCheck
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.run.real_records import RealReader
from synthsieve.support.devices import Devices


@pytest.mark.parametrize(
    ("name", "made"), [*product(["membership", "drift"], [census, notes]), ("without a holdout", census)]
)
def test_any_cut_and_any_order_of_merging_give_the_same_conclusion(tmp_path, name, made):
    train, holdout = ((saved(tmp_path, f"real{seed}", made(300, seed)),) for seed in (1, 2))
    setup = Setup(None, Devices(), open_real=partial(RealReader, reading=ReadOptions(), threads=1))
    if name == "drift":
        check = DriftCheck(DriftOptions(real=train, sample_size=300), setup)
    else:
        holdout = holdout if name == "membership" else ()
        options = MembershipOptions(train=train, holdout=holdout, sample_size=300, batch_field="generation")
        check = MembershipCheck(options, setup)
    rows = pl.concat((made(1500, 3), noisy(made(300, 1))[:250])).with_columns(generation=pl.int_range(pl.len()) // 220)
    corpus, rng = open_corpus(rows, ReadOptions(columns=check.columns)), random.Random(0)

    def conclusion(batch_bytes, least_batches):
        seen = (check.observe(batch, pl.DataFrame()) for batch in corpus.read(corpus.units[0], batch_bytes))
        pending = [observation.state for observation in seen if observation.state]
        assert len(pending) >= least_batches
        while len(pending) > 1:
            rng.shuffle(pending)
            pending[:3] = [check.merge(pending[:3])]
        found = check.conclude(pending[0])
        return found.figures, found.findings.sort(pl.all()).rows(), found.group_actions

    assert conclusion(10_000, 7) == conclusion(1 << 22, 1)
