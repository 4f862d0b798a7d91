"""Recipes: which examples each learner gets, and when training ends."""
