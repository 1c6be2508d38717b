"""Numbers on their way to Go, where a float32 of 0 stands for the default."""


def check_nonzero(name: str, value: float | None) -> None:
    if value is not None and abs(value) <= 2.0**-150:
        raise ValueError(f"gotile_ops: {name} is {value}, but must not be 0 as a float32")
