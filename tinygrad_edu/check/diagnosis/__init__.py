"""Why a gradient is wrong: the slip that, when we make it too, gives the same numbers."""
