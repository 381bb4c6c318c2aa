"""Best-subset selection: priors, criteria, the searches and the risk bounds."""
