"""Cards for the dataset, the model and the Space."""
