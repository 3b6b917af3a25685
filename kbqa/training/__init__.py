"""Building a model. Only this package, and editing a model, import torch."""
