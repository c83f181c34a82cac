"""A module for each world, from which the build starts."""
