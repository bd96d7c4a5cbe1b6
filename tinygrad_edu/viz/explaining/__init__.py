"""A backward pass that explains itself: step by step, as equations, and as a page."""
