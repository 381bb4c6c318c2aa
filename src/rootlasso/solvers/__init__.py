"""One problem, one driver, and the steps that advance an iterate."""
