from deployment.services_spark import lake, local_labels

__all__ = ["lake", "local_labels"]
