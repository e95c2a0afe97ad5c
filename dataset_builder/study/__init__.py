"""Run the rewriting study and analyse it."""
