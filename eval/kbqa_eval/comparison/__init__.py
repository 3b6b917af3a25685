"""The headline experiment: every backbone, and two controls, on the same questions."""
