"""Normal linear models of fixed factors, random factors and covariates."""
