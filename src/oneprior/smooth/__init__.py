"""The rules for any smooth family, by automatic differentiation. Importing these loads JAX."""
