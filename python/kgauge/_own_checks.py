"""A function of the user's that judges one result, in place of the bound."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from kgauge._arrays import Array, converted, is_float, moved
from kgauge._core import Error
from kgauge._errors import described

GROSS_FACTOR = 1.1


@dataclass
class OwnCheck:
    """The core is given the reference's own result in place of one that passes, and holds it to that exactly."""

    name: str
    function: Callable[..., Any]
    expected: Array = None
    arrays: Sequence[Array] = ()
    complaint: str = ""

    def objection(self, got: Array) -> str:
        takes_arrays = "arrays" in inspect.signature(self.function).parameters
        try:
            verdict = self.function(got, self.expected, **({"arrays": self.arrays} if takes_arrays else {}))
        except AssertionError as error:
            return str(error) or "its assertion fails"
        except Exception as error:
            raise Error(f"the check of {self.name} failed: {described(error)}") from error
        return "" if verdict is None or bool(getattr(verdict, "all", lambda: verdict)()) else "it returns False"

    def expect(self, expected: Array, dtype: str, arrays: Sequence[Array]) -> tuple[Array, str]:
        """Returns the expected result in the kernel's dtype, and how the check is too weak, if it is."""
        self.expected, self.arrays = moved(expected, dtype=dtype), arrays
        wide = moved(expected, dtype="f64")
        faults = {"zeros": 0.0, **({"values that are 10% off": GROSS_FACTOR} if is_float(expected) else {})}
        for words, factor in faults.items():
            if not self.objection(moved(wide * factor, dtype=dtype)):
                return self.expected, f"the check is too weak: `check` passes {words} for {self.name}; tighten it"
        return self.expected, ""

    def settled(self, got: Array) -> Array:
        objection = self.objection(converted(got, self.expected))
        self.complaint = objection or self.complaint
        return got if objection else converted(self.expected, got)

    def explained(self, reason: str) -> str:
        if not self.complaint or f" of {self.name} " not in reason:
            return reason
        return f"`check` rejects {self.name}: {self.complaint}\n{reason}"
