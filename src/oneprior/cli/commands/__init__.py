"""One module for each subcommand. Its `add_to` gives the options and the function to run."""
