"""Clustering mathematics: arrays in, arrays out."""
