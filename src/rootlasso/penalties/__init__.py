"""Convex penalties. Each acts on coefficients in standard units."""

from rootlasso.penalties.base import Penalty
from rootlasso.penalties.elastic_net import ElasticNet
from rootlasso.penalties.group import Group, SparseGroup
from rootlasso.penalties.l1 import L1
from rootlasso.penalties.lq import Lq
from rootlasso.penalties.slope import Slope

__all__ = ["L1", "ElasticNet", "Group", "Lq", "Penalty", "Slope", "SparseGroup"]
