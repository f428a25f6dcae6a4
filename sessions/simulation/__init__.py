"""What a run would have sent under other settings, and which settings it had."""

from sessions.simulation.detection import detected
from sessions.simulation.simulation import Simulation, settings_of, simulate

__all__ = ["Simulation", "detected", "settings_of", "simulate"]
