"""Values that other people have published."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.datasets import stackloss

import rootlasso as rl

# lassopack's default confidence, at which the pivotal rule gives its penalty level of 32.461583.
LASSOPACK = 1 - 0.1 / np.log(97)


@pytest.mark.parametrize(
    ("keywords", "chosen", "intercept"),
    [
        ({"delta": 32.461583 / 97}, [0.4293894, 0.1861616, 0.2574895], 1.1673922),
        ({"delta": "pivotal"}, [0.4293894, 0.1861616, 0.2574895], 1.1673922),
        ({"delta": "pivotal", "refit": True}, [0.5258519, 0.6617699, 0.6656665], -0.7771568),
        ({"delta": "robust"}, [0.4402037, 0.1329878, 0.1264166], 1.3741342),
    ],
)
def test_lassopack_on_prostate(data_folder, keywords, chosen, intercept):
    table = pd.read_csv(data_folder / "prostate.csv")
    model = rl.SqrtLasso(confidence=LASSOPACK, **keywords).fit(
        table.drop(columns=["lpsa", "train"]), table.lpsa
    )
    assert list(model.feature_names_in_[model.coef_ != 0]) == ["lcavol", "lweight", "svi"]
    assert_allclose([*model.coef_[model.coef_ != 0], model.intercept_], [*chosen, intercept], atol=3e-6)


def test_flare_on_eye_data(data_folder):
    table = pd.read_csv(data_folder / "eyedata.csv")
    model = rl.SqrtLasso((np.log(200) / 120) ** 0.5).fit(table.drop(columns="y"), table.y)
    assert np.count_nonzero(model.coef_) == 19


def test_nist_on_longley(data_folder):
    table, certified = (pd.read_csv(data_folder / f"longley{end}.csv") for end in ("", "_certified"))
    model = rl.SqrtLasso(0).fit(table.drop(columns="y"), table.y)
    assert_allclose([model.intercept_, *model.coef_], certified.iloc[:7, 1], rtol=1e-9)


def test_lad_on_stack_loss():
    data = stackloss.load_pandas()
    model = rl.LADLasso(0).fit(data.exog, data.endog)
    assert_allclose(
        [*model.coef_, model.intercept_], [0.83188406, 0.57391304, -0.06086957, -39.68985507], atol=1e-8
    )
