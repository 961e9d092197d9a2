from typing import Any

import numpy as np

STEPS: dict[str, Any] = {
    "abs": np.abs,
    "negate": np.negative,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


def ref(inputs: dict[str, Any], attributes: dict[str, Any], version: str) -> dict[str, Any]:
    y = inputs["x"].astype(np.float64)
    for step in attributes["steps"]:
        y = STEPS[step](y)
    return {"y": y}
