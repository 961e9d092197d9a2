from typing import Any

import numpy as np


def ref(inputs: dict[str, Any], attributes: dict[str, Any], version: str) -> dict[str, Any]:
    return {"joined": np.concatenate(inputs["parts"], axis=1)}
