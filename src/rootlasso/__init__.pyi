from . import penalties as penalties
from . import radius as radius
from . import report as report
from .estimators.presets import LADLasso as LADLasso
from .estimators.presets import SqrtGroupLasso as SqrtGroupLasso
from .estimators.presets import SqrtLasso as SqrtLasso
from .estimators.presets import SqrtSlope as SqrtSlope
from .estimators.regressor import RootRegressor as RootRegressor
from .estimators.subset import SubsetRegressor as SubsetRegressor
from .guarantees.certificate import Certificate as Certificate
from .guarantees.certificate import certify as certify
from .guarantees.distance import max_sliced_wasserstein as max_sliced_wasserstein
from .guarantees.distance import shift_distance as shift_distance
from .guarantees.ranking import compare as compare
from .guarantees.worst_case import worst_case as worst_case
from .shifts import Ball as Ball
from .shifts import Shift as Shift
from .subsets.risk import risk_bound as risk_bound
from .tables.model import TableModel as TableModel
from .tables.model_file import load as load
from .tables.model_file import save as save
from .tuning.radii import RadiusRule as RadiusRule

__version__: str
