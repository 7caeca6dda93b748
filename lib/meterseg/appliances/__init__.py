"""Recognise what is plugged into a circuit from its days of load."""
