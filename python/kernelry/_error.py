class Error(Exception):
    """What Kernelry raises. `code` is the code's name, such as "invalid_argument"."""

    __module__ = "kernelry"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code


class SharingError(Error, BufferError):
    """DLPack's consumers expect a BufferError."""


class IndexingError(Error, IndexError):
    """Python's own code expects an IndexError."""
