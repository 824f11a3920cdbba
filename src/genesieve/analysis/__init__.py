"""From settings to method calls, in memory. The steps and the calibration share it."""
