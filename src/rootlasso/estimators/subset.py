"""Best-subset selection as a scikit-learn estimator."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from rootlasso.chunks.design import ChunkedDesign
from rootlasso.chunks.inputs import resolved
from rootlasso.chunks.source import Chunks
from rootlasso.chunks.survey import Survey
from rootlasso.designs import Design, RowDesign
from rootlasso.estimators.base import LinearModel
from rootlasso.subsets.selection import Selection, select


class SubsetRegressor(LinearModel):
    """Least squares on the subset of columns that minimises a penalised sum of squares.

    With known noise the criterion is `RSS + noise**2 * K * (sqrt(rank) + sqrt(2 L))**2`, where `L` is
    `log(1 / weight)` of the subset in the setting's prior. With unknown noise it is that of Baraud, Giraud
    and Huet (2009). Ties go to the smaller subset.

    Args:
        sparsity: "coordinate" (any columns), "group" (whole groups), "sparse-group" (some columns of a few
            groups), or "auto", which pools the three so that the data choose.
        groups: One label for each column. Without it there is only the coordinate setting.
        noise: The standard deviation of the noise, or None if it is unknown.
        K: The penalty's constant, above 1. More gives smaller subsets.
        size: Find the least RSS with this many columns (or groups, in the group setting), beside the kept
            ones. Fewer are chosen only if they fit as well.
        keep: Columns that are always in the model, by name, by position or as a mask.
        fit_intercept: Whether to fit an intercept.
        max_nodes: The budget of the exact search. None allows a few seconds' worth, and spends none where
            the columns are too many for the rows. 0 leaves only the local search.

    Attributes:
        support_: A mask of the chosen and the kept columns.
        coef_: The coefficients; the shortest in standard units, if chosen columns are collinear.
        intercept_: The intercept.
        criterion_: The criterion of the chosen subset, also with `size`.
        rss_: Its residual sum of squares.
        optimal_: Whether the search proved that no subset is better.
        lower_bound_: A proved bound on the least criterion, or with `size` on the least RSS.
        sparsity_: The setting that was used, or that "auto" chose.
        n_nodes_: The nodes that the exact search visited.
    """

    r = 2.0

    def __init__(
        self,
        sparsity: str = "coordinate",
        groups: Any = None,
        noise: float | None = None,
        K: float = 1.1,
        size: int | None = None,
        *,
        keep: Any = None,
        fit_intercept: bool = True,
        max_nodes: int | None = None,
    ) -> None:
        self.sparsity, self.groups, self.noise, self.K, self.size = sparsity, groups, noise, K, size
        self.keep, self.fit_intercept, self.max_nodes = keep, fit_intercept, max_nodes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, a sparse matrix or a data frame, in memory or on Dask. Weights are relative."""
        X, y, sample_weight = resolved(X, y, sample_weight)
        if isinstance(X, Chunks):
            return self._fit_chunks(X)
        return self._fit_design(self._design(X, y, sample_weight))

    def _fit_chunked(self, design: ChunkedDesign) -> Self:
        return self._fit_design(design.well_conditioned(), design.chunks.names)

    def _fit_stream(self, survey: Survey, names: list[str] | None) -> Self:
        return self._fit_design(survey.summary().design(), names)

    def _fit_design(self, design: Design, names: list[str] | None = None) -> Self:
        names = design.names if isinstance(design, RowDesign) else names
        options = self.sparsity, self.groups, self.noise, self.K, self.size
        found = select(design, *options, keep=self.keep, max_nodes=self.max_nodes, names=names)
        self._remember(design, names)
        self._selection = found
        self.support_, self.coef_, self.intercept_ = found.support, found.coef, found.intercept
        self.criterion_, self.rss_, self.lower_bound_ = found.criterion, found.rss, found.lower_bound
        self.optimal_, self.sparsity_, self.n_nodes_ = found.optimal, found.sparsity, found.nodes
        return self

    def summary(self) -> Selection:
        """The chosen columns and their coefficients, with what was proved of the choice."""
        check_is_fitted(self)
        return self._selection
