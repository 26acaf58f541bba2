"""The window machine: pyramid, scan, suppression, jitter, mining and calibration."""
