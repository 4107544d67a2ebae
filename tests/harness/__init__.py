"""Real masters, workers and services in processes of their own, and faults to strike them with."""
