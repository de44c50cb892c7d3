"""Speed and calibration, measured side by side. Run one as `python -m benchmarks.NAME`."""
