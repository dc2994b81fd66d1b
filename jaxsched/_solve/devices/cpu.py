"""The CPU cores that a search may use."""


def cpu_cores() -> int:
    """The cores that this process may use, by its affinity mask and its container's quota."""
    import joblib

    return joblib.cpu_count()


def cpu_name(cores: int) -> str:
    return f"CPU, {cores} core{'s' * (cores > 1)}"
