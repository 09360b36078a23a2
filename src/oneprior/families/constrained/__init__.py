"""Linear equations and inequalities among the coefficients of a normal linear model."""
