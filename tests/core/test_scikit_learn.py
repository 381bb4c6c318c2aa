from sklearn.utils.estimator_checks import parametrize_with_checks

import rootlasso as rl


@parametrize_with_checks(
    [
        rl.SqrtLasso(),
        rl.RootRegressor(r=1.5, delta=0.05),
        rl.LADLasso(),
        rl.SqrtGroupLasso(),
        rl.SqrtSlope(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
