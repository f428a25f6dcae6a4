"""Search the settings that a harness has for those that cure a run's problem, or else cost clearly less."""

from sessions.diagnosis.tuning.judging import Candidate, Wishes
from sessions.diagnosis.tuning.result import METHOD, UNTESTED, Tuning, tune, tuning_data

__all__ = ["METHOD", "UNTESTED", "Candidate", "Tuning", "Wishes", "tune", "tuning_data"]
