"""The rows of every file in rows/, by operator."""

import importlib
import pkgutil

from conformance import rows

ROWS = {
    row.name: row
    for module in pkgutil.iter_modules(rows.__path__)
    for row in importlib.import_module(f"{rows.__name__}.{module.name}").ROWS
}
