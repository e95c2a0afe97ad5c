"""From question, answer and evidence to spans."""
