"""Which columns join the working set."""

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.designs.summary import SummaryDesign
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.group_sweeps import has_small_groups
from rootlasso.solvers.problem import Problem
from rootlasso.solvers.scout import can_scout, scouted_columns
from rootlasso.solvers.working_set import WorkingSet

_NEARLY = 0.85  # a column this near to entering joins too, since a further round costs a pass over X
_IN_CACHE = 1 << 18  # numbers; sweeps over all of so few cost less than further rounds


def _best(problem: Problem, priorities: Floats, members: Indices, wanted: int, room: int) -> Indices:
    """Growth is capped by `room`, for a poor fit makes far more columns look useful than are."""
    d = len(priorities)
    usual = int(min(max((20 * d) ** 0.5, 32), 200 if problem.design.is_sparse else 140))
    if has_small_groups(problem) and problem.design.n_rows < d:
        usual = max(usual, problem.design.n_rows // 2)  # Sweeps need no Gram matrix, so columns are cheap.
    count = min(max(min(wanted, max(room, usual)), min(usual, 200) // 4), d - len(members))
    chosen = priorities.argpartition(-count)[-count:]
    if not isinstance(problem.cost, L1Cost) and (last := priorities[chosen[0]]) > 0:
        return (priorities >= last).nonzero()[0]
    chosen.sort()
    return chosen


def first_set(problem: Problem, deltas: Floats) -> tuple[WorkingSet, float]:
    """Also the least delta for which the set will probably do, if that can be told."""
    cost, design, d = problem.cost, problem.design, problem.design.n_columns
    gram_is_known = isinstance(design, SummaryDesign) and isinstance(cost, L1Cost)
    members = cost.unpenalised
    if d <= 32 or gram_is_known or len(members) == d or not problem.selects:
        return WorkingSet(problem, np.arange(d)), 0.0
    if can_scout(problem):
        columns, reach = scouted_columns(problem, deltas)
        return WorkingSet(problem, columns), reach
    delta = deltas[:4][-1]
    priorities = cost.priorities(problem.cross)
    share = 1.0 if isinstance(cost, L1Cost) else priorities.max() / (cost.delta_max(problem.cross) or np.inf)
    priorities[members] = -np.inf
    # On tall data a column's products cost little beside another pass.
    wanted = int(np.count_nonzero(priorities > (_NEARLY if design.n_rows < 10 * d else 0.3) * delta * share))
    if wanted > d / 2 and d * design.n_rows <= _IN_CACHE and has_small_groups(problem):
        return WorkingSet(problem, np.arange(d)), 0.0
    return WorkingSet(
        problem, np.concatenate([members, _best(problem, priorities, members, wanted, 0)])
    ), np.inf


def grown(work: WorkingSet, point: Floats, gradient: Floats, fall: float, needed: bool) -> WorkingSet:
    """Add the columns that seem about to enter, once delta is `fall` times that of the given point."""
    if work.is_complete:
        return work
    priorities = work.problem.cost.priorities(gradient)
    support = work.columns[((point != 0) & work.cost.penalised).nonzero()[0]]
    threshold = fall * (priorities[support].min() if len(support) else priorities[work.columns].max())
    priorities[work.columns] = -np.inf
    if not needed and priorities.max() <= threshold:
        return work
    wanted = max(int(np.count_nonzero(priorities > _NEARLY * threshold)), needed * work.size // 10)
    # A set with no zeros left says little of how many columns are missing.
    room = len(support) * (2 if len(support) > 0.85 * work.size else 1)
    return work.extended(_best(work.problem, priorities, work.columns, wanted, room))
