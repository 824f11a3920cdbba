"""The config, defined once: defaults, validation, the schema and the reference page all come from here."""

from genesieve.config.loading import dump_config, load_config, parse_config
from genesieve.config.sections import QC, Calibrate, Decide, Input, Loci, Mixture, Select, Test
from genesieve.config.study import Analysis, Config

__all__ = [
    "QC",
    "Analysis",
    "Calibrate",
    "Config",
    "Decide",
    "Input",
    "Loci",
    "Mixture",
    "Select",
    "Test",
    "dump_config",
    "load_config",
    "parse_config",
]
