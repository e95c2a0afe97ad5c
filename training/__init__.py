"""Recipes, the trainer, evaluation and baselines."""
