"""What tables and Gaussians share: submodels that are independences among their variables."""
