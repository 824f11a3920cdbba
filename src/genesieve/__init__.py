"""Multiple testing and model selection for genomics."""

__version__ = "0.1.0"
