"""Run folders, their manifests and stored models."""
