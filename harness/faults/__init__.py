"""Traffic on a small site, the faults that interrupt it, and the checks of what survives."""
