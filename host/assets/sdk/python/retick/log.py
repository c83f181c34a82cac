"""Lines for the host's log, as are those of `print`. Each is written once, however often its frame is run."""

from ._host import call, host

__all__ = ["debug", "info", "warn"]


def _write(level: int, message: object) -> None:
    if call.started:
        host.log.write(host.log.Level(level), str(message))


def debug(message: object) -> None:
    """Logs detail for finding a fault."""
    _write(0, message)


def info(message: object) -> None:
    """Logs normal operation."""
    _write(1, message)


def warn(message: object) -> None:
    """Logs that something is wrong."""
    _write(2, message)
