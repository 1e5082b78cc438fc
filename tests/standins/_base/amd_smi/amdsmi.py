"""Stands in for the binding that ROCm installs."""
