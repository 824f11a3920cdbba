"""Error rates and power, measured by planting known effects in real data."""
